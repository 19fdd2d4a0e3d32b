// Applies Python's sandbox policy where neither the runner nor a tool guard can. The runner and the
// guard hold without this plugin.
import { mkdir, open, readlink } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { FsError } from '@deepseek-ai/dsh-fs'
import { LocalFileSystem } from '@deepseek-ai/dsh-fs-local'
import { SandboxedFileSystem } from '@deepseek-ai/dsh-fs-sandbox'
import { LocalSandboxProvider } from '@deepseek-ai/dsh-sandbox-local'

export const name = 'omd-confinement'
export const inject = ['omd']

export async function apply(ctx) {
  const wrap = (owner, method, around) => ctx.effect(() => {
    const original = owner.prototype[method]
    owner.prototype[method] = function (...args) { return around.call(this, original.bind(this), ...args) }
    return () => { owner.prototype[method] = original }
  })
  const denied = (reason) => new FsError(reason, 'FS_PERMISSION_DENIED')

  // With bubblewrap no runner has to start. A runner that the user's patch names is left alone.
  wrap(LocalSandboxProvider, 'confine', async function (confine, argv, policy, signal) {
    const confined = await confine(argv, policy, signal)
    const ours = JSON.stringify(this.runnerCommand) === JSON.stringify(JSON.parse(process.env.DSH_OMD_RUNNER))
    const prefix = ours && await ctx.omd.call('sandbox.prefix', policy, signal)
    return prefix ? { ...confined, argv: [...prefix, ...argv] } : confined
  })

  // Not every read is a tool call: AGENTS.md or a mentioned file may be a link to the credentials.
  const credentials = ctx.omd.call('sandbox.credentials', {})
  wrap(LocalFileSystem, 'resolve', async (resolve, ...args) => {
    const target = await resolve(...args)
    const secret = (await credentials).includes(target.targetKey) || /^\/proc\/\d+\//.test(target.targetKey)
    if (secret) throw denied(`${target.displayPath} is hidden from the file tools.`)
    return target
  })

  // A background job could swap a folder for a link between check and write, so hold the folder open.
  for (const method of ['writeText', 'editText']) {
    wrap(SandboxedFileSystem, method, async function (write, target, change, expected, signal, given) {
      const policy = given ?? this.ctx.sandboxPolicy.resolve()
      if (policy.mode === 'danger-full-access') return write(target, change, expected, signal, policy)
      const checked = await this.checkedTarget(target, policy), path = checked.targetKey
      const refusal = await ctx.omd.call('sandbox.write_refusal', { ...policy, path }, signal)
      if (refusal) throw denied(refusal)
      const writeAt = (targetKey) => LocalFileSystem.prototype[method].call(this, { ...checked, targetKey }, change, expected, signal)
      if (process.platform !== 'linux') return writeAt(path)
      return inHeldFolder(dirname(path), method === 'writeText', (folder) =>
        this.withLock(path, () => writeAt(`${folder}/${basename(path)}`)))
    })
  }

  // Missing folders are made one at a time, each inside its held parent.
  async function inHeldFolder(path, create, use) {
    const handle = await open(`${path}/`).catch(async (error) => {
      if (error.code !== 'ENOENT' || !create) throw error
      await inHeldFolder(dirname(path), true, (parent) => mkdir(`${parent}/${basename(path)}`, { recursive: true }))
      return open(`${path}/`)
    })
    try {
      const held = `/proc/self/fd/${handle.fd}`
      if (await readlink(held) !== path) throw denied(`${path} was moved during the write.`)
      return await use(held)
    } finally {
      await handle.close()
    }
  }

  await credentials
}
