// Opens the browser. The harness's own opener needs a plain Node, which its executable is not.
//
// The login token is reusable, and a browser keeps the address it was started with on its command
// line, which other users of the machine can read. So the browser gets an address that works once.
import { randomUUID } from 'node:crypto'
import { internals } from '@deepseek-ai/dsh-web-app'
import { wrap } from './wrap.mjs'

export const name = 'omd-login'
export const inject = ['webServer', 'omd']

const LIFETIME_MS = 120_000

export function apply(ctx) {
  ctx.effect(() => wrap(internals, 'openBrowser', (_open, login) => ctx.omd.call('browser.open', { url: singleUse(login) })))

  function singleUse(login) {
    const page = `omd-login-${randomUUID()}`
    let expires = Date.now() + LIFETIME_MS
    function handler(_request, response) {
      response.writeHead(303, { location: Date.now() < expires ? login : './', 'cache-control': 'no-store' }).end()
      expires = 0
    }
    ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: `/${page}`, handler }))
    return new URL(page, login).href
  }
}
