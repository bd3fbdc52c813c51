// Which files the running code came from, and which of them have changed since.

import { fileURLToPath } from 'node:url'
import type { Sighting } from './sighting.ts'
import { hasChanged, type Stamp, stamp } from './stamp.ts'

interface Node {
  /** Absent for an entry, and for an importer that was never itself imported. */
  stamp?: Stamp
  hot: boolean
  imports: Set<string>
  importers: Set<string>
}

export class Graph {
  private readonly nodes = new Map<string, Node>()

  /** Records an import. A file keeps its first stamp, since Node keeps its first contents. */
  add({ importer, dependencies }: Sighting, taken: Record<string, Stamp> = {}): void {
    for (const { url, hot } of dependencies) {
      const node = this.node(url)
      node.stamp ??= taken[url] ?? stamp(fileURLToPath(url))
      node.hot &&= hot
      node.importers.add(importer)
      this.node(importer).imports.add(url)
    }
  }

  /** The stamps of `roots` and of all that they import. */
  stamps(roots: Iterable<string>): Stamp[] {
    return [...this.imported(roots)].flatMap((url) => this.nodes.get(url)?.stamp ?? [])
  }

  /** Whether any of `roots`, or anything that they import, has changed. Every call asks this. */
  anyChanged(roots: Iterable<string>): boolean {
    for (const url of this.imported(roots)) {
      const stamp = this.nodes.get(url)?.stamp
      if (stamp && hasChanged(stamp)) return true
    }
    return false
  }

  /** `roots` and all that they import. */
  imported(roots: Iterable<string>): Set<string> {
    return this.walk(roots, 'imports')
  }

  /** Every file that has changed or is among `also`, and all that import those. */
  stale(also: Iterable<string>): Set<string> {
    const changed = [...this.nodes].filter(([, node]) => node.stamp && hasChanged(node.stamp))
    return this.walk([...changed.map(([url]) => url), ...also], 'importers')
  }

  isFile(url: string): boolean {
    return this.nodes.get(url)?.stamp !== undefined
  }

  isHot(url: string): boolean {
    return this.nodes.get(url)?.hot ?? true
  }

  /** Forgets modules that are about to leave Node's cache. */
  forget(urls: Set<string>): void {
    for (const url of urls) {
      for (const imported of this.nodes.get(url)?.imports ?? []) {
        this.nodes.get(imported)?.importers.delete(url)
      }
      this.nodes.delete(url)
    }
  }

  private node(url: string): Node {
    const node = this.nodes.get(url) ?? { hot: true, imports: new Set(), importers: new Set() }
    this.nodes.set(url, node)
    return node
  }

  private walk(starts: Iterable<string>, edges: 'imports' | 'importers'): Set<string> {
    const seen = new Set(starts)
    for (const url of seen) {
      for (const next of this.nodes.get(url)?.[edges] ?? []) seen.add(next)
    }
    return seen
  }
}
