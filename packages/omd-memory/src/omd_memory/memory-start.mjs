// Has Python send what an earlier run left in the spool, even if no chat is opened.
export const name = 'omd-memory'
export const inject = ['omd']

export function apply(ctx) {
  ctx.omd.call('memory.start', {}).catch((error) => process.stderr.write(`omd: ${error.message}\n`))
}
