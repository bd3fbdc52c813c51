// Seeing every import that a plugin makes, static or dynamic, before the file is read.

import Module from 'node:module'
import * as cordis from '@deepseek-ai/cordis'
import { CORDIS, publishCordis, unwrap } from './redirect.ts'
import { type Sighting, sightImport, sightRequire } from './sighting.ts'
import type { Stamp } from './stamp.ts'

/** The bundle of thread.ts. */
declare const HOOKS_THREAD_SOURCE: string

export type Observer = (sighting: Sighting, stamps?: Record<string, Stamp>) => void

/** Installs the hooks, and gives a function that delivers any sightings still on their way. */
export async function watchImports(observe: Observer): Promise<() => void> {
  const cordisUrl = publishCordis(cordis)
  watchRequire(observe)
  if (!Module.registerHooks) return watchFromThread(observe, cordisUrl)
  Module.registerHooks({
    resolve(request, context, next) {
      if (request === CORDIS) return { url: cordisUrl, format: 'module', shortCircuit: true }
      const [specifier, parentURL] = unwrap(request, context.parentURL)
      const isImport = [...context.conditions].includes('import')
      if (!isImport || !parentURL?.startsWith('file:')) return next(request, context)
      let found: ReturnType<typeof next> | undefined
      try {
        found = next(specifier, { ...context, parentURL })
        return found
      } finally {
        observe(sightImport(specifier, parentURL, found))
      }
    },
  })
  return () => {}
}

/** Before Node 22.15, hooks can only run on a thread of their own. */
async function watchFromThread(observe: Observer, cordisUrl: string): Promise<() => void> {
  const { MessageChannel, receiveMessageOnPort } = await import('node:worker_threads')
  const { port1: ours, port2: port } = new MessageChannel()
  const url = `data:text/javascript,${encodeURIComponent(HOOKS_THREAD_SOURCE)}`
  Module.register(url, { data: { port, cordisUrl }, transferList: [port] })
  const deliver = (message: Parameters<Observer>) => observe(...message)
  ours.on('message', deliver)
  return () => {
    for (let next = receiveMessageOnPort(ours); next; next = receiveMessageOnPort(ours)) {
      deliver(next.message)
    }
  }
}

/** Hooks do not see a `require` that Node answers from its cache, nor on Node 20 any at all. */
function watchRequire(observe: Observer): void {
  const original = Module.prototype.require
  Module.prototype.require = function (this: Module, specifier: string) {
    if (specifier === CORDIS) return cordis
    if (this.filename && !Module.isBuiltin(specifier)) {
      let found: string | undefined
      try {
        found = Module.createRequire(this.filename).resolve(specifier)
      } catch {
        // The original throws the same.
      }
      observe(sightRequire(specifier, this.filename, found))
    }
    return original.call(this, specifier)
  }
}
