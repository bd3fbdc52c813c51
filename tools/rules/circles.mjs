// Fails if the modules of a crate import each other in a circle.
//
// Usage: node circles.mjs CRATE_FOLDER...
//
// A module imports another if it names one of that module's items, in a `use`, a `pub use` or a
// path in its code. Declaring a child with `mod` is no import. Unit tests are left out.

import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const COMMENTS_AND_LITERALS =
  /\/\/.*|\/\*[\s\S]*?\*\/|\bb?r(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\.)'/g
/** This relies on rustfmt, which ends an inline module with a brace at the start of a line. */
const TEST_MODULES = /^#\[cfg\(test\)\]\s*(?:pub\S* )?mod \w+(?:;| \{[\s\S]*?^\})/gm
const USES = /\buse\s+([^;]+);/g
const PATHS = /(?<![\w:$])\w+(?:::\w+)+/g

/**
 * The code of each module, by its path, such as `crate::a::b`.
 * @param {string} folder where the module's children are
 * @returns {[string, string][]}
 */
function readModules(folder, /** @type {string} */ file, name = 'crate') {
  const code = readFileSync(file, 'utf8').replace(COMMENTS_AND_LITERALS, '').replace(TEST_MODULES, '')
  const children = [...code.matchAll(/\bmod (\w+);/g)].flatMap(([, child]) => {
    const inner = join(folder, String(child))
    const source = existsSync(`${inner}.rs`) ? `${inner}.rs` : join(inner, 'mod.rs')
    return readModules(inner, source, `${name}::${child}`)
  })
  return [[name, code], ...children]
}

/**
 * Expands `a::{self, b as c}` to the paths `a` and `a::b`, each with the name that it is given.
 * @param {string} tree
 * @returns {{ path: string, name: string }[]}
 */
function expandUse(tree) {
  const innermost = /([\w:]*)\{([^{}]*)\}/
  const distribute = (/** @type {string} */ _, /** @type {string} */ prefix, /** @type {string} */ list) =>
    list.replace(/[^,\s][^,]*/g, (member) => prefix + member)
  if (innermost.test(tree)) return expandUse(tree.replace(innermost, distribute))
  return tree.split(',').map((member) => {
    const [written = '', alias] = member.trim().split(/\s+as\s+/)
    const path = written.replace(/::self$/, '')
    return { path, name: alias ?? String(path.split('::').at(-1)) }
  })
}

/**
 * The modules that `module` imports, each with one path that shows it.
 * @param {string} module
 * @param {Map<string, string>} modules
 */
function importsOf(module, modules) {
  const aliases = new Map([
    ['crate', 'crate'],
    ['self', module],
  ])
  /** Follows `path` through modules. `isItem` is false if the path names the module itself. */
  const resolve = (/** @type {string} */ path) => {
    const parts = path.split('::')
    const first = String(parts[0])
    if (!aliases.has(first) && first !== 'super' && !modules.has(`${module}::${first}`)) return undefined
    let at = aliases.get(first) ?? module
    for (const part of parts.slice(aliases.has(first) ? 1 : 0)) {
      const next = part === 'super' ? at.replace(/::\w+$/, '') : `${at}::${part}`
      if (!modules.has(next)) return { at, isItem: true }
      at = next
    }
    return { at, isItem: false }
  }

  const code = String(modules.get(module))
  const used = [...code.matchAll(USES)].flatMap(([, tree]) => expandUse(String(tree)))
  for (const { path, name } of used) {
    const found = resolve(path)
    if (found && !found.isItem) aliases.set(name, found.at)
  }
  /** @type {Map<string, string>} */
  const imports = new Map()
  for (const path of [...used.map(({ path }) => path), ...(code.replace(USES, '').match(PATHS) ?? [])]) {
    const found = resolve(path)
    if (found?.isItem && found.at !== module) imports.set(found.at, path)
  }
  return imports
}

/**
 * The shortest chain of imports from `start` back to itself, if there is one.
 * @param {string} start
 * @param {Map<string, Map<string, string>>} graph
 */
function shortestCircle(start, graph) {
  const chains = new Map([[start, [start]]])
  for (const [module, chain] of chains) {
    for (const next of graph.get(module)?.keys() ?? []) {
      if (next === start) return chain
      if (!chains.has(next)) chains.set(next, [...chain, next])
    }
  }
  return undefined
}

/** @param {string} root the crate's `lib.rs` or `main.rs` */
function describeCircles(root) {
  const modules = new Map(readModules(join(root, '..'), root))
  const graph = new Map([...modules.keys()].map((module) => [module, importsOf(module, modules)]))
  const circles = [...modules.keys()].map((module) => shortestCircle(module, graph))
  const descriptions = circles.flatMap((circle) => {
    const steps = circle?.map((module, index) => {
      const next = String(circle[(index + 1) % circle.length])
      return `  ${module} imports ${next} (${graph.get(module)?.get(next)})`
    })
    return steps?.sort().join('\n') ?? []
  })
  return [...new Set(descriptions)]
}

for (const folder of process.argv.slice(2)) {
  const roots = ['lib.rs', 'main.rs'].map((name) => join(folder, 'src', name)).filter(existsSync)
  if (roots.length === 0) throw new Error(`${folder} has no src/lib.rs or src/main.rs`)
  for (const circle of roots.flatMap(describeCircles)) {
    console.error(`${folder}: these modules import each other in a circle:\n${circle}`)
    process.exitCode = 1
  }
}
