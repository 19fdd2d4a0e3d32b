// The one door for every process that the harness starts. It is confined, unless the package that
// starts it is on Python's list. The wrappers stay for the life of the process, across reloads.
import childProcess, { ChildProcess } from 'node:child_process'
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { dirname } from 'node:path'
import { getCallSites } from 'node:util'
import { LocalSubprocessRuntime } from '@deepseek-ai/dsh-subprocess-local'
import { wrap } from './wrap.mjs'

const PACKAGE = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//
const HARNESS = '@deepseek-ai/dsh-'
// It starts what has passed the door already, and the systemd scope around that.
const RUNTIME = `${HARNESS}subprocess-local`

// A row of the user's may start its MCP server before the bridge is up, so Python's first line on
// the socket holds the rules. Without them, nothing starts.
function readFirstRules() {
  const fd = Number(process.env.DSH_OMD_BRIDGE_FD), chunks = []
  while (fd && chunks.at(-1)?.at(-1) !== 0x0a) {
    const chunk = Buffer.alloc(1 << 16), size = fs.readSync(fd, chunk)
    if (!size) return null
    chunks.push(chunk.subarray(0, size))
  }
  return fd ? JSON.parse(Buffer.concat(chunks)) : null
}

export const firstRules = readFirstRules()
let rules = firstRules ?? { listed: [], runners: [], environment: { PATH: '' } }

export async function askDoorRules(omd, folder) {
  rules = await omd.call('door.rules', { folder })
}

// The packages on the stack, up to the first that is part of the harness.
function callers() {
  const names = getCallSites(40).map(({ scriptName }) => PACKAGE.exec(scriptName)?.[1])
  const last = names.findIndex((name) => name?.startsWith(HARNESS))
  return (last < 0 ? names : names.slice(0, last + 1)).filter(Boolean)
}

const isListed = (names) => names.some((name) => rules.listed.includes(name))

const isConfined = (argv) => rules.runners.some((runner) => runner.every((word, at) => argv[at] === word))

function confined(argv, prefix, writable = []) {
  if (!prefix) throw new Error(`omd: ${argv[0]} was not started, because it cannot be confined here.`)
  return prefix.length ? [...prefix.slice(0, -1), ...writable.map((path) => `--write=${path}`), '--', ...argv] : argv
}

function trusted(program) {
  if (program.includes('/')) return program
  const paths = rules.environment.PATH.split(':').filter(Boolean).map((folder) => `${folder}/${program}`)
  // A path that cannot exist gives the caller its usual "not found".
  return paths.find((path) => fs.existsSync(path) && fs.statSync(path).mode & 0o111) ?? `/nonexistent/${program}`
}

// The agent's commands keep the project's PATH and the like, but the runner in front of them is not
// confined, and the system's loader would look in the workspace for its libraries.
const forRunner = () => 'LD_LIBRARY_PATH' in rules.environment && { LD_LIBRARY_PATH: rules.environment.LD_LIBRARY_PATH ?? undefined }

// Node's own ways of starting a process.
function admit([program, ...args], env, { keepPath }) {
  const names = callers(), passed = names.at(-1) === RUNTIME
  const argv = [trusted(program), ...args]
  const merged = { ...env, ...passed && keepPath ? forRunner() : rules.environment }
  return {
    argv: passed || isListed(names) ? argv : confined(argv, rules.prefix),
    env: Object.fromEntries(Object.entries(merged).filter(([, value]) => value != null)),
  }
}

wrap(ChildProcess.prototype, 'spawn', (spawn, options) => {
  const given = options.envPairs?.map((pair) => pair.split(/=(.*)/s, 2)) ?? Object.entries(process.env)
  const { argv, env } = admit([options.file, ...options.args.slice(1)], Object.fromEntries(given), { keepPath: true })
  return spawn({ ...options, file: argv[0], args: argv, envPairs: Object.entries(env).map((pair) => pair.join('=')) })
})

for (const method of ['spawnSync', 'execFileSync']) {
  wrap(childProcess, method, (start, file, args, options) => {
    if (args && !Array.isArray(args)) [args, options] = [[], args]
    const words = [file, ...args ?? []], shell = options?.shell === true ? '/bin/sh' : options?.shell
    const { argv, env } = admit(shell ? [shell, '-c', words.join(' ')] : words, options?.env ?? process.env, {})
    return start(argv[0], argv.slice(1), { ...options, env, shell: false })
  })
}
wrap(childProcess, 'execSync', (_start, command, options) =>
  childProcess.execFileSync(command, [], { ...options, shell: options?.shell || true }))

// The harness's own service, which its tools use. Terminals do not go through Node's functions.
for (const method of ['spawn', 'spawnTerminal']) {
  wrap(LocalSubprocessRuntime.prototype, method, (spawn, spec) => {
    if (isListed(callers()) || isConfined(spec.argv)) return spawn({ ...spec, env: { ...spec.env, ...forRunner() } })
    // The summary of a turn's changes has Git write a private index and object store.
    const { GIT_OBJECT_DIRECTORY: objects, GIT_INDEX_FILE: index } = spec.env ?? {}
    const writable = [objects, index && dirname(index)].filter(Boolean)
    const env = { ...spec.env, ...rules.git_environment, ...forRunner(), PATH: rules.environment.PATH }
    const prefix = writable.length || method !== 'spawn' ? rules.prefix : rules.quick_prefix ?? rules.prefix
    return spawn({ ...spec, argv: confined(spec.argv, prefix, writable), env })
  })
}
wrap(LocalSubprocessRuntime.prototype, 'resolveExecutable', (resolve, command, env, signal) =>
  resolve(command, { ...env, PATH: rules.environment.PATH || '/nonexistent' }, signal))

// That summary first copies .git/index to the temp folder, and it may be a link to a hidden file.
wrap(fs.promises, 'copyFile', async (copy, from, to, mode) => {
  if (callers().at(-1) !== `${HARNESS}workspace-changes`) return copy(from, to, mode)
  const file = await fs.promises.open(from, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK)
  try {
    await fs.promises.writeFile(to, await file.readFile())
  } finally {
    await file.close()
  }
})

syncBuiltinESMExports()
