// A background job can swap a path for a link between a check and its use. So each file or folder
// is held open, checked under the name that the kernel gives it, and used through the descriptor.
import { isUtf8 } from 'node:buffer'
import { closeSync, constants, linkSync, openSync, readFileSync, readlinkSync, rmSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { FsError } from '@deepseek-ai/dsh-fs'
import { LocalFileSystem } from '@deepseek-ai/dsh-fs-local'
import { SandboxedFileSystem } from '@deepseek-ai/dsh-fs-sandbox'

const O_PATH = 0o10000000
const CAN_HOLD = process.platform === 'linux'
const local = LocalFileSystem.prototype
const denied = (reason) => new FsError(reason, 'FS_PERMISSION_DENIED')

// These calls take less time than handing them to a worker thread would.
async function hold(path, flags = 0) {
  const descriptor = openSync(path, O_PATH | flags)
  const targetKey = `/proc/self/fd/${descriptor}`
  return { targetKey, real: readlinkSync(targetKey).replace(/ \(deleted\)$/, ''), close: () => closeSync(descriptor) }
}

async function using(held, use) {
  try {
    return await use(held)
  } finally {
    await held.close()
  }
}

// Missing folders are made one at a time, each inside its held parent.
async function inFolder(path, use) {
  const held = await hold(path).catch(async (error) => {
    if (error.code !== 'ENOENT') throw error
    await inFolder(dirname(path), (parent) => mkdir(`${parent}/${basename(path)}`, { recursive: true }))
    return hold(path)
  })
  return using(held, ({ real, targetKey }) => {
    if (real !== path) throw denied(`${path} was moved during the write.`)
    return use(targetKey)
  })
}

// The harness's own write and edit read the old content by name. This writer reads none.
const internals = { linkFile: linkSync, removeStagingDir: (path) => rmSync(path, { recursive: true, force: true }) }
const writer = { __proto__: local, config: { diffBasisMaxBytes: 0 }, internals, locks: new Map() }
const withLf = (text) => text.replaceAll('\r\n', '\n')

// Gives `use` what is there now, held and with its status. A link is not followed.
async function withOld(target, use) {
  const held = await hold(target.targetKey, constants.O_NOFOLLOW).catch(() => null)
  return held ? using(held, async () => use({ ...target, ...held, ...await writer.stat(held) })) : use()
}

function textIn({ targetKey, type }) {
  const bytes = type === 'file' && readFileSync(targetKey)
  return bytes && isUtf8(bytes) && !bytes.includes(0) ? new TextDecoder().decode(bytes) : null
}

const heldChanges = {
  async writeText({ config }, target, content, expected, signal) {
    const isSmall = (old) => Math.max(old.size, Buffer.byteLength(content)) < config.diffBasisMaxBytes
    const before = await withOld(target, (old) => old && isSmall(old) ? textIn(old) : null).catch(() => null)
    return { ...await writer.writeText(target, content, expected, signal), before: before && withLf(before) }
  },
  editText: (_fs, target, edit, expected, signal) => withOld(target, async (old) => {
    if (!old || (expected && expected.version !== old.version)) {
      throw new FsError(`cannot edit "${target.displayPath}": file changed since it was read`, 'FS_STALE_VERSION')
    }
    const text = textIn(old) ?? '', before = withLf(text)
    const parts = edit.oldString ? before.split(withLf(edit.oldString)) : []
    // The harness words the failure. It cannot write beside a descriptor.
    if (parts.length < 2 || (parts.length > 2 && !edit.replaceAll)) return writer.editText(old, edit, expected, signal)
    const after = parts.join(withLf(edit.newString)), endings = text.slice(0, 4096).match(/\r?\n/g) ?? []
    const usesCrlf = endings.filter((ending) => ending !== '\n').length > endings.length / 2
    const content = usesCrlf ? after.replace(/\r?\n/g, '\r\n') : after
    const { version } = await writer.writeText(target, content, { kind: 'replaceIfVersion', version: old.version }, signal)
    return { version, before, after }
  }),
}

export function confineFiles(wrap, { credentials, currentCall, readRefusal, beginWrite, endWrite }) {
  const isSecret = (path) => credentials.includes(path) || /^\/proc\/\d+\//.test(path)
  const hidden = (target) => denied(`${target.displayPath} is hidden from the file tools.`)

  // Not every read is a tool call: AGENTS.md or a mentioned file may be a link to the credentials.
  wrap(LocalFileSystem, 'resolve', async (resolve, ...args) => {
    const target = await resolve(...args)
    if (isSecret(target.targetKey)) throw hidden(target)
    return target
  })

  async function holdReadable(target) {
    const held = await hold(target.targetKey).catch(({ code }) => {
      const name = target.displayPath
      throw code === 'EACCES' ? denied(`cannot read "${name}": permission denied`) : new FsError(`cannot read "${name}": not found`, 'FS_NOT_FOUND')
    })
    try {
      if (isSecret(held.real)) throw hidden(target)
      const refusal = await readRefusal(held.real)
      if (refusal) throw denied(refusal)
      return { ...target, ...held }
    } catch (error) {
      await held.close()
      throw error
    }
  }

  if (CAN_HOLD) {
    for (const method of ['readText', 'readBytes', 'readByteRange']) {
      wrap(LocalFileSystem, method, async (read, target, ...rest) => using(await holdReadable(target), (held) => read(held, ...rest)))
    }
    wrap(LocalFileSystem, 'streamText', async (stream, target, signal) => (async function* () {
      const held = await holdReadable(target)
      try {
        yield* await stream(held, signal)
      } finally {
        await held.close()
      }
    })())
  }

  // One at a time, as commands are paused from the check to the end of the write.
  let lastWrite = Promise.resolve()
  function ifAllowed(params, write) {
    const done = lastWrite.then(() => beginWrite(params)).then((refusal) => {
      if (refusal) throw denied(refusal)
      return write()
    })
    lastWrite = done.finally(endWrite).catch(() => {})
    return done
  }

  for (const [method, change] of Object.entries(heldChanges)) {
    wrap(SandboxedFileSystem, method, async function (original, target, what, expected, signal, given) {
      const policy = given ?? this.ctx.sandboxPolicy.resolve()
      if (policy.mode === 'danger-full-access') return original(target, what, expected, signal, policy)
      // The harness's own check knows neither the opened paths nor that the real /tmp is not the agent's.
      if (policy.mode !== 'workspace-write') await this.checkedTarget(target, policy)
      const checked = CAN_HOLD ? target : await this.resolve(target.displayPath)
      const path = checked.targetKey
      return ifAllowed({ ...policy, path, call: currentCall() }, () => {
        if (!CAN_HOLD) return local[method].call(this, checked, what, expected, signal)
        return this.withLock(path, () => inFolder(dirname(path), (folder) =>
          change(this, { ...checked, targetKey: `${folder}/${basename(path)}` }, what, expected, signal)))
      })
    })
  }
}
