// Between the harness's content blocks and plain text.
import { randomUUID } from 'node:crypto'

export const textOf = (content = []) =>
  content.filter((block) => block.type === 'text').map((block) => block.text).join('\n')

export const message = (text) =>
  ({ id: randomUUID(), role: 'user', source: { kind: 'omd' }, content: [{ type: 'text', text }] })
