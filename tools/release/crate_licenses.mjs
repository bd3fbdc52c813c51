// Prints the licence of every third-party crate that is linked into the binary on this platform.
//
// Usage: node tools/release/crate_licenses.mjs STANDARD_TEXTS
//
// Some crates are published without their licence file. For those, the text comes from
// STANDARD_TEXTS, a folder of files named after SPDX identifiers.

import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'

/**
 * A package, as `cargo metadata` describes it.
 * @typedef {object} Crate
 * @property {string} name
 * @property {string} version
 * @property {string[]} authors
 * @property {string | null} license
 * @property {string | null} source null for a workspace member
 * @property {string} manifest_path
 */

const LICENSE_FILE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i

const [standardTexts = ''] = process.argv.slice(2)

// `cargo metadata` also lists what only tests, build scripts and other platforms use.
const tree = cargo('tree', '--package=whetstone', '--edges=normal,no-proc-macro', '--prefix=none')
const linked = new Set(tree.split('\n').map((line) => line.split(' ', 2).join(' ')))
/** @type {{ packages: Crate[] }} */
const { packages } = JSON.parse(cargo('metadata', '--format-version=1'))

for (const crate of packages) {
  if (crate.source === null || !linked.has(`${crate.name} v${crate.version}`)) continue
  console.log(`${'='.repeat(80)}\n${crate.name} ${crate.version} (${crate.license ?? 'see below'})`)
  if (crate.authors.length > 0) console.log(`by ${crate.authors.join(', ')}`)
  for (const file of licenseFiles(crate)) {
    console.log(`\n--- ${basename(file)}\n\n${readFileSync(file, 'utf8').trimEnd()}\n`)
  }
}

/**
 * @param {Crate} crate
 * @returns {string[]} the paths of its licence texts, at least one
 */
function licenseFiles(crate) {
  const folder = dirname(crate.manifest_path)
  const own = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && LICENSE_FILE.test(entry.name))
    .map((entry) => join(folder, entry.name))
  if (own.length > 0) return own.sort()

  const choices = (crate.license ?? '').split(/ OR |\//).map((id) => join(standardTexts, `${id}.txt`))
  const standard = choices.find((path) => existsSync(path))
  if (standard) return [standard]
  throw new Error(
    `${crate.name} ${crate.version} has no licence file, and no standard text matches "${crate.license}"`,
  )
}

/**
 * @param {string[]} args
 * @returns {string} Cargo's output
 */
function cargo(...args) {
  return execFileSync('cargo', [...args, '--locked', '--color=never'], {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  })
}
