// Applies Python's sandbox policy where neither the runner nor a tool guard can.
import { AsyncLocalStorage } from 'node:async_hooks'
import { isDeepStrictEqual } from 'node:util'
import { LocalSandboxProvider } from '@deepseek-ai/dsh-sandbox-local'
import { LocalSubprocessRuntime } from '@deepseek-ai/dsh-subprocess-local'
import { confineFiles } from './confined-files.mjs'
import { Standbys } from './standbys.mjs'
import { wrap as wrapMethod } from './wrap.mjs'

export const name = 'omd-confinement'
export const inject = ['omd', 'sandboxPolicy']

export async function apply(ctx) {
  const { credentials, secrets } = await ctx.omd.call('sandbox.describe', {})
  const wrap = (owner, method, around) => ctx.effect(() => wrapMethod(owner.prototype, method, around))

  const standbys = new Standbys()
  ctx.effect(() => () => standbys.close())
  wrap(LocalSubprocessRuntime, 'spawn', (spawn, spec) => standbys.spawn(spawn, spec))

  async function askSandbox(method, params, signal) {
    const sandbox = await ctx.omd.call(method, params, signal)
    if (sandbox) await standbys.offer(sandbox)
    return sandbox
  }

  // The harness's file system and processes are not told which session a tool call is for.
  // This listener is outermost, so that Python works while the harness writes its log.
  const current = new AsyncLocalStorage()
  ctx.on('tools/execute', async ({ agent, name, callId }, next) => {
    const policy = ctx.sandboxPolicy.resolve({ session: agent?.session })
    const search = ['grep', 'glob'].includes(name) && await askSandbox('sandbox.search',
      { ...policy, cwd: ctx.omd.where(agent)?.cwd ?? policy.workspaceRoot, call: callId })
    const confines = name === 'bash' && policy.mode !== 'danger-full-access'
    const shells = confines ? [askSandbox('sandbox.prefix', policy).catch(() => null)] : []
    return current.run({ call: callId, policy, search, shells }, next)
  }, { prepend: true })

  async function sandboxFor(policy, signal) {
    const call = current.getStore()
    const early = isDeepStrictEqual(call?.policy, policy) && await call.shells.pop()
    return early || askSandbox('sandbox.prefix', policy, signal)
  }

  // Python knows the project's policy. A runner that the user's patch names is left alone.
  const ourRunner = JSON.stringify(JSON.parse(process.env.DSH_OMD_RUNNER))
  const runners = new Set()
  wrap(LocalSandboxProvider, 'confine', async function (confine, argv, policy, signal) {
    const confined = await confine(argv, policy, signal)
    const sandbox = JSON.stringify(this.runnerCommand) === ourRunner && await sandboxFor(policy, signal)
    const command = sandbox ? [...sandbox.prefix, ...argv] : confined.argv
    runners.add(command[0])
    return { ...confined, argv: command }
  })

  // The harness leaves out fewer secret variables than OMD's list names.
  const unset = Object.fromEntries(secrets.map((name) => [name, undefined]))
  for (const method of ['spawn', 'spawnTerminal']) {
    wrap(LocalSubprocessRuntime, method, (spawn, spec) =>
      spawn(runners.has(spec.argv?.[0]) ? { ...spec, env: { ...spec.env, ...unset } } : spec))
  }

  wrap(LocalSubprocessRuntime, 'spawn', (spawn, spec) => {
    const search = spec.argv?.[0] === `${process.execPath}-rg` && current.getStore()?.search
    if (!search) return spawn(spec)
    // Of two globs the later decides, so ours go last among the options.
    const end = spec.argv.includes('--') ? spec.argv.indexOf('--') : spec.argv.length
    return spawn({ ...spec, argv: [...search.prefix, ...spec.argv.toSpliced(end, 0, ...search.options)] })
  })

  const currentCall = () => current.getStore()?.call
  confineFiles(wrap, {
    credentials,
    currentCall,
    readRefusal(path) {
      const policy = current.getStore()?.policy ?? ctx.sandboxPolicy.resolve()
      return policy.mode !== 'danger-full-access' && ctx.omd.call('sandbox.read_refusal', { ...policy, path, call: currentCall() })
    },
    beginWrite: (params) => ctx.omd.call('sandbox.begin_write', params),
    endWrite: () => ctx.omd.call('sandbox.end_write', {}),
  })
  ctx.provide('omdConfinement', true) // agent-loop injects this, so no agent runs without these wrappers
}
