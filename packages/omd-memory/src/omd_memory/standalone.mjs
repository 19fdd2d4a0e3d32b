// Starts AgentMemory's MCP server, whose script is the first argument.
//
// With no full server it reads its file once and writes all of it back at each save and at exit,
// so two sessions would erase each other's memories. Here a write applies only that process's changes.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { pathToFileURL } from 'node:url'

const STALE_LOCK_MS = 5000
const { readFileSync, writeFileSync } = fs
const lastSeen = new Map()

fs.readFileSync = (path, ...rest) => {
  const content = readFileSync(path, ...rest)
  lastSeen.set(path, content)
  return content
}

fs.writeFileSync = (path, text) => {
  const file = fs.existsSync(path) ? fs.realpathSync(path) : path
  locked(`${file}.lock`, () => {
    const before = parse(lastSeen.get(path)) ?? {}, stored = load(file)
    for (const [scope, entries] of Object.entries(JSON.parse(text))) {
      const old = before[scope] ?? {}, merged = stored[scope] ??= {}
      for (const id of Object.keys(old)) if (!(id in entries)) delete merged[id]
      for (const [id, entry] of Object.entries(entries)) {
        if (JSON.stringify(entry) !== JSON.stringify(old[id])) merged[id] = entry
      }
    }
    writeFileSync(`${file}.draft`, JSON.stringify(stored), { mode: 0o600, flush: true })
    fs.renameSync(`${file}.draft`, file)
    lastSeen.set(path, text)
  })
}

function parse(text) {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

// A damaged file is set aside, where the server would overwrite it.
function load(file) {
  if (!fs.existsSync(file)) return {}
  const stored = parse(readFileSync(file, 'utf8'))
  if (!stored) fs.renameSync(file, `${file}.damaged-${Date.now()}`)
  return stored ?? {}
}

function locked(lock, work) {
  for (;;) {
    try {
      fs.mkdirSync(lock)
      break
    } catch (error) {
      if (error.code !== 'EEXIST') throw error
      const age = Date.now() - fs.statSync(lock, { throwIfNoEntry: false })?.mtimeMs
      if (Math.abs(age) > STALE_LOCK_MS) fs.rmSync(lock, { recursive: true, force: true })
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)
    }
  }
  try {
    work()
  } finally {
    fs.rmdirSync(lock)
  }
}

syncBuiltinESMExports()
await import(pathToFileURL(process.argv[2]))
