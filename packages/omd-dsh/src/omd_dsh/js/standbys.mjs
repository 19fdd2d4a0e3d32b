// After a confined command ends, starts the same sandbox again to wait for the next one.
// It is used once, and only if starting afresh would give the same sandbox.
import { once } from 'node:events'
import { readFileSync, statSync } from 'node:fs'

const MAX_SANDBOXES = 4
const START_AFTER_MS = 100 // By then the result is on its way to the model.
const ANSWER_MS = 5000
const KEEP_MS = 300_000
const MAX_WORD_BYTES = 128 * 1024 // Linux's limit

// Node names the cause when it cannot pass a word. The runner's failure would read as "no sandbox works".
const canPass = (word) => !word.includes('\0') && Buffer.byteLength(word) < MAX_WORD_BYTES
const settingsOf = ({ argv, signal, ...rest }) => JSON.stringify([argv[0], rest, process.env])

// Mounts hold on to what a path named when they were made.
function identity(path) {
  try {
    const status = statSync(path, { bigint: true, throwIfNoEntry: false })
    // Some images give /tmp no birth time. It changes all the time, and is never replaced.
    const since = path === '/tmp' || (status?.isDirectory() && status.birthtimeNs) || status?.ctimeNs
    return status && `${status.dev} ${status.ino} ${since}`
  } catch (error) {
    return error.code
  }
}

const surroundingsOf = (paths) => JSON.stringify([paths.map(identity), readFileSync('/proc/self/mountinfo', 'utf8')])

// Python's `_runner.standby` is the other end of the channel.
class Standby {
  constructor(spawn, command, spec) {
    this.settings = settingsOf(spec)
    this.paths = [...new Set([spec.cwd, ...command.filter((word) => word.startsWith('/'))])]
    this.surroundings = surroundingsOf(this.paths)
    const stdio = { ...spec.stdio, control: 'pipe' }
    this.handle = spawn({ ...spec, argv: [...command, spec.argv[0]], stdio, signal: undefined })
    this.handle.done.catch(() => {}).then(() => this.discard())
    this.channel = this.handle.control.on('error', () => this.discard()).once('data', () => { this.ready = true })
    this.expiry = setTimeout(() => this.discard(), KEEP_MS).unref()
  }

  async check() {
    if (!this.ready || this.over) return
    this.ready = this.checked = false
    const answer = once(this.channel, 'data', { signal: AbortSignal.timeout(ANSWER_MS) }).catch(() => false)
    this.channel.write('?')
    const isSame = this.surroundings === surroundingsOf(this.paths)
    this.ready = this.checked = isSame && await Promise.race([answer, this.handle.done.then(() => false, () => false)])
    if (!this.ready) this.discard()
  }

  run(spec) {
    if (!this.checked || this.over) return undefined
    if (this.settings !== settingsOf(spec)) return this.discard()
    this.over = true
    clearTimeout(this.expiry)
    this.channel.end(`!${[spec.argv.length, ...spec.argv, ''].join('\0')}`)
    const { handle } = this, { signal } = spec, stop = () => handle.terminate()
    signal?.addEventListener('abort', stop)
    handle.done.then(() => handle.waitForExit()).catch(() => {}).then(() => signal?.removeEventListener('abort', stop))
    return { ...handle, control: undefined }
  }

  // The runner exits when its channel closes.
  discard() {
    if (this.over) return
    this.over = true
    clearTimeout(this.expiry)
    this.channel.destroy()
  }
}

export class Standbys {
  #sandboxes = [] // The one offered last comes first.

  // Takes Python's description of the sandbox of a command that is about to start.
  async offer({ prefix, standby }) {
    const key = prefix.join('\0')
    const sandbox = this.#sandboxes.find((known) => known.key === key) ?? { key, prefix, command: standby }
    this.#sandboxes = [sandbox, ...this.#sandboxes.filter((known) => known !== sandbox)]
    for (const old of this.#sandboxes.splice(MAX_SANDBOXES)) old.waiting?.discard()
    await sandbox.waiting?.check()
  }

  close() {
    for (const old of this.#sandboxes.splice(0)) old.waiting?.discard()
  }

  // Goes around the harness's own `spawn`.
  spawn(spawn, spec) {
    const { argv, stdio, signal } = spec
    const sandbox = this.#sandboxes.find(({ prefix }) => prefix.every((word, at) => word === argv[at]))
    const isPlain = stdio.stdin === 'ignore' && !stdio.control && !signal?.aborted
    if (!sandbox?.command || !isPlain || !argv.every(canPass)) return spawn(spec)
    const inner = { ...spec, argv: argv.slice(sandbox.prefix.length) }
    const handle = sandbox.waiting?.run(inner) ?? spawn(spec)
    handle.done.then(() => setTimeout(() => this.#start(spawn, sandbox, inner), START_AFTER_MS).unref(), () => {})
    return handle
  }

  #start(spawn, sandbox, spec) {
    if (!this.#sandboxes.includes(sandbox) || (sandbox.waiting && !sandbox.waiting.over)) return
    try {
      sandbox.waiting = new Standby(spawn, sandbox.command, spec)
    } catch {
      // The next command starts the ordinary way, which reports the error.
    }
  }
}
