// A row of its own, so that one user patch changes or disables the persona in every preset.
export const name = 'omd-persona'
export const inject = ['systemPrompt']

export function apply(ctx, { text }) {
  const order = ctx.systemPrompt.getSectionOrder('DEPLOYMENT_PERSONA_PREFIX') + 1
  ctx.systemPrompt.section({ name: 'omd:persona', order, text, interpolate: false })
}
