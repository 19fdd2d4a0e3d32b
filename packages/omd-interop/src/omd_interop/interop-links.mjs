// The harness reads AGENTS.md and CLAUDE.md through any link, so a cloned repository could send
// the user's own files to the model. Python decides whether each such link may be followed.
import { basename } from 'node:path'

export const inject = ['omd', 'fs']

export function apply(ctx) {
  const files = Object.getPrototypeOf(ctx.fs), { resolve } = files
  ctx.effect(() => {
    files.resolve = async function (path, options) {
      const target = await resolve.call(this, path, options)
      const isLinked = String(target.targetKey) !== target.displayPath
      if (isLinked && /^(AGENTS|CLAUDE)(\.local)?\.md$/.test(basename(target.displayPath))
        && !await ctx.omd.call('interop.may_follow', { path: target.displayPath }, options?.signal)) {
        throw new Error(`${path} is a link out of the project and waits for the user's review.`)
      }
      return target
    }
    return () => { files.resolve = resolve }
  })
}
