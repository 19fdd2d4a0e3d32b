// Has Python say who holds the other end of each connection to the harness's web server. A cookie
// proves nothing: browsers send it to every port of this machine, the agent's included.
import http from 'node:http'
import https from 'node:https'
import { wrap } from './wrap.mjs'

const GATED = new Set(['request', 'upgrade', 'connect', 'checkContinue'])
const visitors = new WeakMap()
const justLoggedIn = new Set()
const bridge = Promise.withResolvers()

// Requests wait until this is called.
export const checkVisitors = bridge.resolve

async function identify(socket) {
  const { localAddress, localPort, remoteAddress, remotePort } = socket
  const omd = await bridge.promise
  return omd.call('visitor.identify', { server: [localAddress, localPort], client: [remoteAddress, remotePort] })
}

// The harness then sees a stranger, who gets a cookie only for the token.
function awaitLogin(program, request, response) {
  delete request.headers.cookie
  if (!(response instanceof http.ServerResponse) || !/[?&]token=/.test(request.url)) return
  response.once('prefinish', () => {
    if (!response.hasHeader('set-cookie')) return
    justLoggedIn.add(program)
    bridge.promise.then((omd) => omd.call('visitor.remember', { program })).catch(() => {})
  })
}

for (const { Server } of [http, https]) {
  wrap(Server.prototype, 'emit', (emit, event, ...args) => {
    if (!GATED.has(event)) return emit(event, ...args)
    // A page on another port gets the cookie too, and could lay its own content over a button.
    if (event === 'request') args[1].setHeader('x-frame-options', 'SAMEORIGIN')
    const { socket } = args[0]
    if (!visitors.has(socket)) {
      socket.on('error', () => {}) // An upgraded socket has no listener until the harness gets it.
      visitors.set(socket, identify(socket).catch((error) => ({ refusal: error.message || 'Refused.' })))
    }
    visitors.get(socket).then(({ refusal, program, has_logged_in }) => {
      if (!refusal && !has_logged_in && !justLoggedIn.has(program)) awaitLogin(program, ...args)
      if (!refusal) return void emit(event, ...args)
      const head = 'HTTP/1.1 403 Forbidden\r\ncontent-type: text/plain; charset=utf-8\r\nconnection: close'
      if (socket.writable) socket.end(`${head}\r\n\r\n${refusal}\n`, () => socket.destroy())
    })
    return true
  })
}
