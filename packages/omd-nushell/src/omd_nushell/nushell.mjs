// Runs the model's `bash` calls in Nushell. The harness's executor stays in its row, so its
// settings hold and its other users, such as hooks, keep their shell.
import { SandboxBashExecutor } from '@deepseek-ai/dsh-bash-sandbox'

export const name = 'omd-nushell'
export const inject = ['omd', 'shellEnv']

const IN_NUSHELL = Symbol('in Nushell')

export async function apply(ctx) {
  const { program, presets, description, guide, denials } = await ctx.omd.call('nushell.describe', {})
  const argvOf = (command) => [program, '--no-config-file', '-c', command]

  function usesNushell(agent) {
    if (!agent) return false
    const preset = ctx.get('agentPresets')?.composedPreset(agent.ctx)
    return preset === undefined || presets.includes(preset)
  }
  const isOurs = (exec) => exec.name === 'bash' && usesNushell(exec.agent)

  // The tool hands the executor these variables, which is how the executor knows the caller.
  ctx.effect(() => ctx.shellEnv.register({
    name,
    variables: { DSH_NU_PATH: { description: 'The Nushell program that runs this command.' } },
    resolve: (exec) => isOurs(exec) ? { DSH_NU_PATH: program } : {},
  }))

  ctx.effect(() => {
    const { prototype } = SandboxBashExecutor
    const { execute, executeArgv, confine } = prototype
    Object.assign(prototype, {
      execute(spec) {
        const sandboxPolicy = { ...spec.sandboxPolicy, [IN_NUSHELL]: true }
        return execute.call(this, spec.dshEnv?.DSH_NU_PATH ? { ...spec, sandboxPolicy } : spec)
      },
      // Under full access the argv arrives ready; otherwise a function gets it from confine().
      executeArgv(spec, argv, ...rest) {
        const replace = spec.sandboxPolicy?.[IN_NUSHELL] && Array.isArray(argv)
        return executeArgv.call(this, spec, replace ? argvOf(spec.command) : argv, ...rest)
      },
      async confine(command, { [IN_NUSHELL]: inNushell, ...policy }, signal) {
        if (!inNushell) return confine.call(this, command, policy, signal)
        const confined = await this.ctx.sandbox.confine(argvOf(command), policy, signal)
        return { ...confined, denialSignatures: [...confined.denialSignatures, ...denials] }
      },
    })
    return () => Object.assign(prototype, { execute, executeArgv, confine })
  })

  ctx.on('tools/pre-execute', async (exec, next) => {
    const decision = await next()
    if (!isOurs(exec) || !['allow', 'ask'].includes(decision.kind)) return decision
    const params = { ...ctx.omd.where(exec.agent), command: exec.arguments?.command }
    const reason = await ctx.omd.call('nushell.objection', params, exec.signal)
    return reason ? { kind: 'deny', reason } : decision
  })

  ctx.on('system-prompt/assemble', async (_assembly, { agent }, next) => {
    const assembly = await next()
    if (!usesNushell(agent)) return assembly
    const teach = (section) => section.name === 'tool:bash' ? { ...section, text: `${section.text}\n${guide}` } : section
    return { ...assembly, sections: assembly.sections.map(teach), tools: assembly.tools.map(reword) }
  })

  function reword(tool) {
    if (tool.name !== 'bash') return tool
    const { properties } = tool.parameters
    const command = { ...properties.command, description: 'The Nushell command to execute.' }
    return { ...tool, description, parameters: { ...tool.parameters, properties: { ...properties, command } } }
  }
}
