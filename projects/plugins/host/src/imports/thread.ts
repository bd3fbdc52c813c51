// The resolve hook of hooks.ts, for versions of Node that run hooks on a thread.

import type { ResolveFnOutput, ResolveHook } from 'node:module'
import { fileURLToPath } from 'node:url'
import type { MessagePort } from 'node:worker_threads'
import { CORDIS, unwrap } from './redirect.ts'
import { sightImport } from './sighting.ts'
import { stamp } from './stamp.ts'

let host: { port: MessagePort; cordisUrl: string }

export function initialize(data: typeof host): void {
  host = data
}

export const resolve: ResolveHook = async (request, context, next) => {
  if (request === CORDIS) return { url: host.cordisUrl, format: 'module', shortCircuit: true }
  const [specifier, parentURL] = unwrap(request, context.parentURL)
  if (!parentURL?.startsWith('file:')) return next(request, context)
  let found: ResolveFnOutput | undefined
  try {
    found = await next(specifier, { ...context, parentURL })
    return found
  } finally {
    const sighting = sightImport(specifier, parentURL, found)
    const stamps = sighting.dependencies.map(({ url }) => [url, stamp(fileURLToPath(url))])
    host.port.postMessage([sighting, Object.fromEntries(stamps)])
  }
}
