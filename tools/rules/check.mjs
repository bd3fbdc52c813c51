// Checks, without Bazel, that Bazel builds all that Cargo does: every crate, every Cargo target,
// every embedded file and every variable read at compile time. See crate.bzl for the conventions.
//
// Usage: node tools/rules/check.mjs [WORKSPACE]

import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'

/**
 * A workspace member, as `cargo metadata` describes it.
 * @typedef {object} Member
 * @property {string} manifest_path
 * @property {Record<string, string[]>} features
 * @property {{ name: string, kind: string[], src_path: string }[]} targets
 */

/** The crate roots that `cargo_crate` makes a target of, by Cargo's name for their kind. */
const ROOTS = new Map([
  ['lib', /^src\/lib\.rs$/],
  ['bin', /^src\/main\.rs$/],
  ['test', /^tests\/[^/]+(\.rs|\/main\.rs)$/],
  // Not run: what it sets is checked where the code reads it.
  ['custom-build', /^build\.rs$/],
])

/** The variables that `cargo_crate` sets as Cargo does. */
const VARIABLES = /^CARGO_(CRATE_NAME|PKG_(NAME|VERSION(_[A-Z]+)?)|BIN_EXE_.+)$/

const EMBEDDED = /(?:\binclude(?:_str|_bytes)?!\(|#\[path =)\s*"([^"]+)"/g
const READ_VARIABLE = /\benv!\(\s*"([^"]+)"/g

process.chdir(process.argv[2] ?? '.')
const metadata = execFileSync('cargo', ['metadata', '--format-version=1', '--no-deps'], { encoding: 'utf8' })
/** @type {{ packages: Member[], workspace_root: string }} */
const { packages, workspace_root: root } = JSON.parse(metadata)
process.chdir(root)

const problems = packages.flatMap((member) => [...problemsOf(member)])
for (const problem of problems) console.error(problem)
process.exitCode = problems.length > 0 ? 1 : 0

/**
 * @param {Member} member
 * @returns {Generator<string>} what Bazel would miss in this crate
 */
function* problemsOf(member) {
  const folder = relative(root, dirname(member.manifest_path))
  const name = basename(folder)
  const build = buildFile(folder)
  if (!build.includes('cargo_crate(') || !build.includes(`name = "${name}"`)) {
    yield `${folder}/BUILD.bazel: must call cargo_crate(name = "${name}"); see docs/building.md`
    return
  }
  if (Object.keys(member.features).length > 0) {
    yield `${folder}/Cargo.toml: cargo_crate does not pass on [features]`
  }

  for (const target of member.targets) {
    const path = relative(root, target.src_path)
    const [kind = ''] = target.kind
    if (!ROOTS.get(kind)?.test(relative(folder, path))) {
      yield `${path}: cargo_crate makes no target of this ${kind}`
    } else if (kind === 'bin' && target.name !== name) {
      yield `${path}: the binary must be named ${name}, after its folder`
    }
  }

  for (const source of [...rustFiles(join(folder, 'src')), ...rustFiles(join(folder, 'tests'))]) {
    const code = uncommented(readFileSync(source, 'utf8'), '//')
    for (const path of captures(code, EMBEDDED)) {
      const file = join(dirname(source), path)
      if (packageOf(file) !== folder && !embeds(build, file)) {
        yield `${source}: embeds ${file}, which is in no filegroup among the embeds of ${folder}/BUILD.bazel`
      }
    }
    for (const variable of captures(code, READ_VARIABLE)) {
      if (!VARIABLES.test(variable) && !build.includes(`"${variable}":`)) {
        yield `${source}: reads ${variable} at compile time, which is not in the rustc_env of ${folder}/BUILD.bazel`
      }
    }
  }
}

/**
 * Whether `build` names a filegroup of another package that lists `file`, by name or as `FOLDER/**`.
 * @param {string} build
 * @param {string} file
 * @returns {boolean}
 */
function embeds(build, file) {
  const owner = packageOf(file)
  const path = relative(owner, file)
  const groups = buildFile(owner).matchAll(/^filegroup\(\s*name = "([^"]+)",(.*?)^\)/gms)
  return [...groups].some(
    ([, name, body = '']) =>
      build.includes(`"//${owner === '.' ? '' : owner}:${name}"`) &&
      captures(body, /"([^"]+)"/g).some((entry) =>
        entry.endsWith('**') ? path.startsWith(entry.slice(0, -2)) : path === entry,
      ),
  )
}

/**
 * @param {string} path
 * @returns {string} the nearest folder above `path` that has a BUILD file
 */
function packageOf(path) {
  const folder = dirname(path)
  return folder === dirname(folder) || existsSync(join(folder, 'BUILD.bazel')) ? folder : packageOf(folder)
}

/**
 * @param {string} folder
 * @returns {string} the code of its BUILD file, which is empty if it has none
 */
function buildFile(folder) {
  const path = join(folder, 'BUILD.bazel')
  return existsSync(path) ? uncommented(readFileSync(path, 'utf8'), '#') : ''
}

/**
 * @param {string} folder
 * @returns {string[]}
 */
function rustFiles(folder) {
  if (!existsSync(folder)) return []
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  return names.filter((name) => name.endsWith('.rs')).map((name) => join(folder, name))
}

/**
 * @param {string} text
 * @param {string} marker what starts a comment line
 * @returns {string}
 */
function uncommented(text, marker) {
  const lines = text.split('\n')
  return lines.filter((line) => !line.trimStart().startsWith(marker)).join('\n')
}

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @returns {string[]} the first group of every match
 */
function captures(text, pattern) {
  return [...text.matchAll(pattern)].map(([, group = '']) => group)
}
