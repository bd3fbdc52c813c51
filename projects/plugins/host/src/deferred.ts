// Packages that the first call does not need. They are over half of the bundle, and are kept in it
// as text, which Node passes over much faster than code.

import { compileFunction } from 'node:vm'

interface Packages {
  acorn: typeof import('acorn')
  hmr: typeof import('@deepseek-ai/cordis-plugin-hmr')
}

/** Each as a CommonJS bundle. */
declare const DEFERRED_SOURCES: Record<keyof Packages, string>

const loaded: Partial<Packages> = {}

export function loadDeferred<Name extends keyof Packages>(name: Name): Packages[Name] {
  if (!loaded[name]) {
    const module = { exports: {} as Packages[Name] }
    const run = compileFunction(DEFERRED_SOURCES[name], ['module', 'exports', 'require', '__filename'])
    run(module, module.exports, require, __filename)
    loaded[name] = module.exports
  }
  return loaded[name] as Packages[Name]
}
