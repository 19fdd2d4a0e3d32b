// Tells Python the version and the files of a harness plugin, without importing it.
import { createHash } from 'node:crypto'
import { readFileSync, readdirSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const inject = ['omd']

function* filesBelow(root, folder = '') {
  for (const name of readdirSync(join(root, folder))) {
    const path = join(folder, name)
    if (!statSync(join(root, path)).isDirectory()) yield path
    else if (name !== 'node_modules') yield* filesBelow(root, path)
  }
}

export function apply(ctx) {
  ctx.omd.handle('pluginforge.inspect', ({ module }) => {
    const root = dirname(fileURLToPath(import.meta.resolve(`${module}/package.json`)))
    const read = (path) => readFileSync(join(root, path))
    const hashed = (path) => [path, createHash('sha256').update(read(path)).digest('hex')]
    return {
      entry: import.meta.resolve(module),
      version: JSON.parse(read('package.json')).version,
      files: Object.fromEntries([...filesBelow(root)].map(hashed)),
    }
  })
}
