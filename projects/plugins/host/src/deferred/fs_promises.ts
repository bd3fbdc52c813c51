// Stands for `node:fs/promises` in the bundle, and loads it at first use. It brings readline and a
// dozen other modules with it, and the host's start-up needs none of them.

import fs from 'node:fs'

function deferred(name: 'access' | 'readFile' | 'rename' | 'stat' | 'writeFile') {
  return (...args: unknown[]): unknown => Reflect.apply(fs.promises[name], undefined, args)
}

export const { constants } = fs
export const access = deferred('access')
export const readFile = deferred('readFile')
export const rename = deferred('rename')
export const stat = deferred('stat')
export const writeFile = deferred('writeFile')
