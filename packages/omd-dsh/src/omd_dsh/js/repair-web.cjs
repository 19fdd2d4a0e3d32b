// In 0.2.1rc2 the workspace controller cannot see the directory picker that it imports, and the
// page never reaches a chat. Look the picker up from a sibling package that can see it.
const { registerHooks } = require('node:module')

const picker = '@deepseek-ai/dsh-host-directory-picker'
const sibling = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${picker}-browse/lib/index.js`

registerHooks({
  resolve(specifier, context, nextResolve) {
    const affected = specifier === picker && context.parentURL?.includes('/dsh-api-workspace-controller/')
    return nextResolve(specifier, affected ? { ...context, parentURL: sibling } : context)
  },
})

// The row's `disabled` expression loads this file, because that runs before the row is imported.
module.exports = false
