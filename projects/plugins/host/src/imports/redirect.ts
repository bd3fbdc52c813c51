// The specifiers that the host resolves itself.

const ON_BEHALF = 'whetstone-import:'

/** A specifier that imports `specifier` as a module at `parent` would. */
export function onBehalf(parent: string, specifier: string): string {
  return ON_BEHALF + encodeURIComponent(JSON.stringify([specifier, parent]))
}

/** The true specifier and parent of an import. */
export function unwrap(specifier: string, parent: string | undefined): [string, string | undefined] {
  if (!specifier.startsWith(ON_BEHALF)) return [specifier, parent]
  return JSON.parse(decodeURIComponent(specifier.slice(ON_BEHALF.length)))
}

/** Plugins always get the host's own Cordis, installed or not: two copies would not mix. */
export const CORDIS = '@deepseek-ai/cordis'

/** Publishes `exports` and gives the URL of a module that has them. */
export function publishCordis(exports: object): string {
  Reflect.set(globalThis, Symbol.for(CORDIS), exports)
  const source = `export const { ${Object.keys(exports).join(', ')} } = globalThis[Symbol.for('${CORDIS}')]`
  // HMR leaves alone a URL with this in it. Otherwise it would reload every plugin along with one.
  return `data:text/javascript,${encodeURIComponent(source)}#/node_modules/`
}
