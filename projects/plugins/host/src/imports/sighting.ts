// What one `import` or `require` depends on: the file that it found, and each file whose
// appearance or change would make it find another.

import { existsSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { pathToFileURL } from 'node:url'

export interface Dependency {
  url: string
  /** Whether HMR can replace it. Node also caches CommonJS, real paths and `package.json`. */
  hot: boolean
}

export interface Sighting {
  /** The importing module's URL, or for an entry's own module what `entryNode` gives. */
  importer: string
  dependencies: Dependency[]
}

/** The name, in the graph, of whatever imports the module of an entry. */
export function entryNode(baseUrl: string, name: string): string {
  return `${baseUrl}#${name}`
}

export function sightImport(
  specifier: string,
  parent: string,
  found?: { url: string; format?: string | null },
): Sighting {
  const reloadable = ['module', 'module-typescript', 'json'].includes(String(found?.format))
  const dependencies = lookedAt(specifier, parent, [''])
    .filter((url) => url !== found?.url)
    // A path that led nowhere is simply tried again.
    .map((url) => ({ url, hot: !found && isPath(specifier) }))
  if (found?.url.startsWith('file:')) {
    dependencies.push({ url: found.url, hot: reloadable && !found.url.includes('/node_modules/') })
  }
  return { importer: parent.endsWith('/') ? entryNode(parent, specifier) : parent, dependencies }
}

export function sightRequire(specifier: string, parentPath: string, foundPath?: string): Sighting {
  const importer = pathToFileURL(parentPath).href
  const urls = lookedAt(specifier, importer, foundPath ? [''] : ['', '.js', '.json'])
  if (foundPath) urls.push(pathToFileURL(foundPath).href)
  return { importer, dependencies: urls.map((url) => ({ url, hot: false })) }
}

function isPath(specifier: string): boolean {
  return /^(\.{0,2}\/|\.{1,2}$|file:)/.test(specifier)
}

function lookedAt(specifier: string, parent: string, extensions: string[]): string[] {
  if (isPath(specifier)) return extensions.map((extension) => new URL(specifier + extension, parent).href)
  if (isBuiltin(specifier) || specifier.includes(':')) return []
  const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/')
  const manifest = specifier.startsWith('#') ? 'package.json' : `node_modules/${name}/package.json`
  const manifests: string[] = []
  for (let dir = new URL('.', parent); ; dir = new URL('..', dir)) {
    const candidate = new URL(manifest, dir)
    manifests.push(candidate.href)
    if (dir.pathname === '/' || existsSync(candidate)) return manifests
  }
}
