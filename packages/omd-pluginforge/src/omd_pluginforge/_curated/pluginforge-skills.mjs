// Serves a curated plugin's skills whose text was left out of the harness's executable.
export const inject = ['skills']

export function apply(ctx, { skills }) {
  for (const [name, { description, content }] of Object.entries(skills)) {
    ctx.skills.register({ name, description, content, source: 'curated' })
  }
}
