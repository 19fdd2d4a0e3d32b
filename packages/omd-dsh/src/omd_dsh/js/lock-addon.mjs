// To load one native addon, the executable unpacks or compares its whole npm scope, at every start.
// For the session lock, which needs nothing beside it, that scope is the entire harness.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'

const ADDON = /^\/snapshot\/.*\/@deepseek-ai\/node-addon-system-[^/]+\/bin\/.*system\.node$/

function unpack(packed) {
  const content = readFileSync(packed), folder = `${process.env.DSH_HOME}/omd/cache`
  const path = `${folder}/lock-${createHash('sha256').update(content).digest('hex').slice(0, 16)}.node`
  if (!existsSync(path) || !readFileSync(path).equals(content)) {
    mkdirSync(folder, { recursive: true })
    writeFileSync(`${path}.${process.pid}`, content)
    renameSync(`${path}.${process.pid}`, path)
  }
  return path
}

const { dlopen } = process
process.dlopen = (module, path, ...flags) => {
  if (ADDON.test(path)) {
    try {
      return dlopen(module, unpack(path), ...flags)
    } catch { /* A home that is full or mounted noexec takes the slow way. */ }
  }
  return dlopen(module, path, ...flags)
}
