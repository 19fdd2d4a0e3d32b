// JSON-RPC in both directions, one message a line, on the socket that the launcher left open.
import { Socket } from 'node:net'
import { createInterface } from 'node:readline'

let connection

export function connect(onDeath) {
  connection ??= open()
  connection.onDeath = onDeath
  return connection
}

function open() {
  const fd = Number(process.env.DSH_OMD_BRIDGE_FD)
  if (!fd) throw new Error('this profile must be started by the omd command')
  // Neither is meant for the programs that the agent runs.
  delete process.env.DSH_OMD_BRIDGE_FD
  if (process.env.DSH_OMD_COMPILE_CACHE) delete process.env.NODE_COMPILE_CACHE

  const socket = new Socket({ fd })
  const waiting = new Map(), handlers = new Map()
  let lastId = 0, dead, closing
  const send = (message) => { if (!dead) socket.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n') }

  const rpc = {
    notify(method, params) {
      // Each write wakes Python, so notices go out together, or with the next call.
      if (!socket.writableCorked) {
        socket.cork()
        setImmediate(() => socket.uncork())
      }
      send({ method, params })
    },
    handle(method, handler) {
      handlers.set(method, handler)
      return () => handlers.delete(method)
    },
    async call(method, params, signal) {
      if (dead) throw dead
      signal?.throwIfAborted()
      const id = ++lastId, cancel = () => rpc.notify('cancel', { id })
      signal?.addEventListener('abort', cancel, { once: true })
      try {
        return await new Promise((resolve, reject) => {
          waiting.set(id, { resolve, reject })
          send({ id, method, params })
          socket.uncork()
        })
      } finally {
        waiting.delete(id)
        signal?.removeEventListener('abort', cancel)
      }
    },
    close: () => closing ??= rpc.call('shutdown', {}).catch(() => {}).finally(() => socket.destroy()),
  }

  async function answer({ id, method, params }) {
    try {
      const handler = handlers.get(method)
      if (!handler) throw new Error(`the harness has no method ${method}`)
      const result = await handler(params) ?? null
      if (id !== undefined) send({ id, result })
    } catch (error) {
      send({ id, error: { code: -32000, message: error.message } })
    }
  }

  createInterface({ input: socket }).on('error', () => {}).on('line', (line) => {
    const message = JSON.parse(line)
    if (message.method) return void answer(message)
    const caller = waiting.get(message.id)
    if (message.error) caller?.reject(new Error(message.error.message))
    else caller?.resolve(message.result)
  })
  socket.on('close', () => {
    dead = new Error("OMD's Python process has died")
    for (const caller of waiting.values()) caller.reject(dead)
    if (!closing) rpc.onDeath()
  })
  return rpc
}
