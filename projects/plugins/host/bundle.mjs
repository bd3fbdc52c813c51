// Bundles the host for embedding: `node bundle.mjs OUT_DIR` writes OUT_DIR/host.cjs and
// OUT_DIR/licenses.txt. Cargo's build script and a Bazel repository rule both run it.

import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

if (process.argv.length !== 3) {
  console.error('usage: node bundle.mjs OUT_DIR')
  process.exit(2)
}
const here = fileURLToPath(new URL('.', import.meta.url))
const out = resolve(String(process.argv[2]))
const work = join(out, 'work')

/** Installs the locked packages in `work` and patches them, unless just that was done last time. */
function install() {
  const patchDir = join(here, '../../../third_party/cordis')
  const patches = fs.readdirSync(patchDir).filter((name) => name.endsWith('.patch'))
  const patchFiles = patches.sort().map((name) => join(patchDir, name))
  const inputs = [join(here, 'package-lock.json'), ...patchFiles]
  const recipe = inputs.map((file) => fs.readFileSync(file, 'utf8')).join('')
  const stamp = join(work, 'recipe')
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === recipe) return

  fs.rmSync(work, { recursive: true, force: true })
  fs.mkdirSync(work, { recursive: true })
  for (const name of ['package.json', 'package-lock.json']) {
    fs.writeFileSync(join(work, name), fs.readFileSync(join(here, name)))
  }
  // Inside a repository, `git apply` would silently skip paths that are not from its top.
  const env = { ...process.env, GIT_DIR: join(work, 'no-repository') }
  const run = (/** @type {string} */ file, /** @type {string[]} */ args) =>
    execFileSync(file, args, { cwd: work, env, stdio: ['ignore', 2, 2] })
  run('npm', ['ci', '--omit=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'])
  for (const patch of patchFiles) run('git', ['apply', patch])
  fs.writeFileSync(stamp, recipe)
}

/** @returns {string[]} the files that went into the bundle */
function bundle() {
  fs.rmSync(join(work, 'src'), { recursive: true, force: true })
  fs.cpSync(join(here, 'src'), join(work, 'src'), { recursive: true, dereference: true })
  /** @type {typeof import('esbuild')} */
  const esbuild = createRequire(join(work, 'package.json'))('esbuild')
  /** @type {string[]} */
  const inputs = []
  const build = (/** @type {string} */ entry, /** @type {import('esbuild').BuildOptions} */ options) => {
    const { outputFiles, metafile } = esbuild.buildSync({
      absWorkingDir: work,
      entryPoints: [entry],
      bundle: true,
      platform: 'node',
      target: 'node20',
      // As CommonJS it starts sooner: an ES module's import of `node:fs` loads all that it offers.
      format: 'cjs',
      ...options,
      metafile: true,
      write: false,
    })
    inputs.push(...Object.keys(metafile?.inputs ?? {}))
    return String(outputFiles?.[0]?.text)
  }
  const asCommonJs = {
    banner: { js: "'use strict'; const hostUrl = require('node:url').pathToFileURL(__filename).href;" },
    define: { 'import.meta.url': 'hostUrl' },
  }
  const deferred = {
    acorn: build('acorn', {}),
    hmr: build('@deepseek-ai/cordis-plugin-hmr', { ...asCommonJs, external: ['@deepseek-ai/cordis'] }),
  }
  const host = build('./src/main.ts', {
    ...asCommonJs,
    alias: { 'node:fs/promises': './src/deferred/fs_promises.ts' },
    define: {
      ...asCommonJs.define,
      HOOKS_THREAD_SOURCE: JSON.stringify(build('./src/imports/thread.ts', { format: 'esm' })),
      DEFERRED_SOURCES: JSON.stringify(deferred),
    },
  })
  fs.writeFileSync(join(out, 'host.cjs'), host)
  return inputs
}

/** @param {string[]} inputs */
function licenses(inputs) {
  const dirs = inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [])
  const notices = [...new Set(dirs)].sort().map((dir) => {
    const read = (/** @type {string} */ name) => fs.readFileSync(join(work, dir, name), 'utf8')
    const { name, version, license } = JSON.parse(read('package.json'))
    const texts = fs.readdirSync(join(work, dir)).filter((file) => /^(licen[cs]e|notice)/i.test(file))
    return [`${name} ${version} (${license})`, ...texts.map(read)].join('\n\n')
  })
  return notices.join(`\n${'-'.repeat(80)}\n`)
}

install()
fs.writeFileSync(join(out, 'licenses.txt'), licenses(bundle()))
