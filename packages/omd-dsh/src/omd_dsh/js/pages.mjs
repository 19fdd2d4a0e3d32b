// Serves OMD's pages behind the harness's login.
const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
  'cache-control': 'no-store',
}

export function servePages(ctx, omd, { pages }) {
  ctx.inject(['webServer', 'connection'], (web) => {
    for (const page of pages) {
      for (const path of [page, `${page}/`]) {
        web.effect(() => web.webServer.register({ kind: 'exact', path, handler: (request, response) => serve(page, request, response) }))
      }
    }

    async function serve(path, request, response) {
      const refusal = web.connection.requestRejection(request)
      const plain = { 'content-type': 'text/plain; charset=utf-8' }
      if (refusal) return void response.writeHead(refusal, plain).end('Log in by opening the address that omd printed.\n')
      try {
        const query = Object.fromEntries(new URL(request.url, 'http://localhost').searchParams)
        const html = await omd.call('page', { path, query })
        response.writeHead(200, HEADERS).end(html)
      } catch (error) {
        response.writeHead(500, plain).end(error.message)
      }
    }
  })
}
