// Probes real commits that mend a bug and add a test: once with their tests taken out, and once with them in.
//
// $PROOF_CLONES, by default out/proof, holds a clone of each repository below, in a folder named OWNER+NAME.
// $PROOF_ONLY names some of those folders, with commas between. If cargo-mutants is on PATH, it runs beside the probe.

import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { median } from '../bench.mjs'

/** @typedef {import('../bench.mjs').Bench} Bench */
/** @typedef {{ path: string, line: number, before: string, after: string }} Survivor */
/** @typedef {{ caught: number, survivors: Survivor[], testsMs: number, probeMs: number }} Probed */

const COMMITS_EACH = 5
const MOST_SOURCE_LINES = 15
const MENDS = /\b(fix(e[sd])?|bug|panic|crash|overflow|regression|correct(ly)?|handle)\b/i
const SOURCE = /\.(py|js|ts|go|rs)$/
const TESTS = /(^|\/)(tests?\/|test_)|_test\.go$/
/** An added line with an assertion, or with a row of a table. */
const ADDS_TEST = /^\+.*(assert|expect\(|t\.(deep)?[eE]qual|t\.Error|t\.Fatal|#\[test\])|^\+\s*[({].*[)}],$/m
const INLINE_TESTS = '#[cfg(test)]\nmod '

/** @type {(setup: string, run: string, report: string) => string} */
const gate = (setup, run, report) =>
  `[gate]\ntests = ["test/**", "tests/**", "**/test_*.py", "**/*_test.go"]\ncache = ["target"]\n${setup}\n` +
  `[[gate.check]]\nid = "tests"\nrun = ${JSON.stringify(run)}\nreport = "${report}"\n`

/** The runner is installed once, whatever each old commit would have chosen. */
const once = (/** @type {string} */ command) => `setup = ${JSON.stringify(command)}\ncache_key = ["none"]`
const npm = (/** @type {string} */ names) =>
  once(`mkdir .npm && npm install --silent --prefix .npm ${names} && mv .npm/node_modules . && rm -r .npm`)

const PYTEST = gate(
  '',
  'PYTHONPATH=src python -m pytest -q -o addopts= --junitxml=$WHETSTONE_REPORTS/a.xml',
  'junit',
)
const GO = gate(
  '',
  '[ -f go.mod ] || go mod init old; GOCACHE=$SHARED go test -json -count=1 -vet=off .',
  'go',
)
const CARGO = gate('setup = "cargo fetch"', 'cargo test --no-fail-fast --tests', 'libtest')
const TAPE = gate(npm('tape@5'), "node_modules/.bin/tape 'test/*.js'", 'tap')
const VITEST = gate(
  npm('vitest@3 expect-type'),
  'node_modules/.bin/vitest run --coverage.enabled=false --reporter=junit --outputFile=$WHETSTONE_REPORTS/a.xml',
  'junit',
)

const REPOSITORIES = {
  'tkem+cachetools': PYTEST,
  'jpvanhal+inflection': PYTEST,
  'Masterminds+semver': GO,
  'dustin+go-humanize': GO,
  'spf13+pflag': GO,
  'minimistjs+minimist': TAPE,
  'unjs+defu': VITEST,
  'unjs+ufo': VITEST,
  'chronotope+humantime': CARGO,
  'rapidfuzz+strsim-rs': CARGO,
  'withoutboats+heck': CARGO,
}

/** @param {Bench} bench */
export function run(bench) {
  const tools = ['python', 'go'].map((name) => bench.installed(`${name}/bin`))
  Object.assign(bench.env, { PATH: [...tools, process.env.PATH].join(':') })
  // Each checkout would otherwise compile Go's own library before its first test.
  const shared = join(bench.dir, 'go-cache')
  cpSync(bench.installed('go-cache'), shared, { recursive: true })
  Object.assign(bench.env, { SHARED: shared })
  const sandbox = `[sandbox]\npass_env = ["SHARED"]\nwritable = [${JSON.stringify(shared)}]\n`

  /** @type {{ whole: Probed, without: Probed }[]} */
  const results = []
  for (const [name, settings] of Object.entries(REPOSITORIES)) {
    if (process.env.PROOF_ONLY?.split(',').includes(name) === false) continue
    results.push(...probeRepository(bench, name, settings + sandbox))
  }

  const noticed = results.filter(({ without }) => without.survivors.length > 0).length
  const count = (/** @type {(it: Probed) => number} */ part) =>
    results.reduce((sum, it) => sum + part(it.whole), 0)
  const [caught, survivors] = [count((it) => it.caught), count((it) => it.survivors.length)]
  const cost = median(results.map(({ whole }) => whole.probeMs / whole.testsMs))
  console.log(`  without their tests, ${noticed} of ${results.length} commits have a survivor`)
  console.log(`  with them, ${survivors} of ${caught + survivors} mutants survive`)
  console.log(`  the median probe takes ${cost.toFixed(1)} times as long as the tests`)
}

/**
 * Probes the latest fixes that still pass their tests today, and prints each.
 * @param {Bench} bench
 * @param {string} name
 * @param {string} settings
 */
function probeRepository(bench, name, settings) {
  const source = join(
    process.env.PROOF_CLONES ?? fileURLToPath(new URL('../../../out/proof', import.meta.url)),
    name,
  )
  if (!existsSync(source)) throw new Error(`Clone ${name.replace('+', '/')} into ${source}.`)
  const root = join(bench.dir, name)
  bench.exec(bench.dir, 'git', ['clone', '--quiet', source, root])
  mkdirSync(join(root, '.whetstone'))
  writeFileSync(join(root, '.whetstone/config.toml'), settings)
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])

  /** @type {{ whole: Probed, without: Probed }[]} */
  const results = []
  for (const commit of fixes(bench, root)) {
    const whole = probe(bench, root, commit, commit)
    const without = whole && probe(bench, root, commit, withoutTests(bench, root, commit))
    if (!whole || !without) {
      console.log(`  ${name} ${commit}: left out, since the tests fail with it or without its own`)
      continue
    }
    const counts = (/** @type {Probed} */ it) =>
      `${it.survivors.length} of ${it.caught + it.survivors.length}`
    const times = `probe ${whole.probeMs} ms, tests ${whole.testsMs} ms`
    console.log(
      `  ${name} ${commit}: ${counts(without)} survive without its tests, ${counts(whole)} with; ${times}`,
    )
    for (const { path, line, before, after } of whole.survivors)
      console.log(`    ${path}:${line}: ${before}  =>  ${after}`)
    if (settings.startsWith(CARGO)) runCargoMutants(bench, root, commit)
    if (results.push({ whole, without }) === COMMITS_EACH) break
  }
  return results
}

/**
 * The small commits, newest first, whose title tells of a fix, and that change both source and tests.
 * @param {Bench} bench
 * @param {string} root
 */
function fixes(bench, root) {
  const log = bench.exec(root, 'git', [
    'log',
    '--no-merges',
    '--no-renames',
    '--numstat',
    '--format=%x00%h %s',
  ])
  const commits = log.split('\0').slice(1)
  return commits.flatMap((entry) => {
    const [title = '', ...lines] = entry.trim().split(/\n+/)
    const files = lines.map((line) => line.split('\t')).filter(([, , path]) => SOURCE.test(String(path)))
    const code = files.filter(([, , path]) => !TESTS.test(String(path)))
    const size = code.reduce((sum, [added]) => sum + Number(added), 0)
    const commit = String(title.split(' ')[0])
    if (!MENDS.test(title) || size === 0 || size > MOST_SOURCE_LINES) return []
    const hasTests = code.length < files.length || code.every(([, , path]) => String(path).endsWith('.rs'))
    return hasTests && ADDS_TEST.test(bench.exec(root, 'git', ['show', '--format=', commit])) ? [commit] : []
  })
}

/**
 * A commit like `commit`, but with the tests of its parent.
 * @param {Bench} bench
 * @param {string} root
 * @param {string} commit
 */
function withoutTests(bench, root, commit) {
  const git = (/** @type {string[]} */ ...args) => bench.exec(root, 'git', args)
  git('checkout', '--quiet', '--force', '--detach', commit)
  for (const path of git('diff', '--name-only', '--no-renames', '--diff-filter=AMD', `${commit}^`, commit)
    .trim()
    .split('\n')) {
    if (TESTS.test(path)) {
      git('restore', `--source=${commit}^`, '--staged', '--worktree', path)
    } else if (path.endsWith('.rs') && git('ls-tree', `${commit}^`, path) && existsSync(join(root, path))) {
      const [code] = readFileSync(join(root, path), 'utf8').split(INLINE_TESTS)
      const [, ...tests] = git('show', `${commit}^:${path}`).split(INLINE_TESTS)
      writeFileSync(join(root, path), [code, ...tests].join(INLINE_TESTS))
    }
  }
  git('commit', '--quiet', '--all', '--amend', '--allow-empty', '--no-edit')
  return git('rev-parse', 'HEAD').trim()
}

/**
 * Probes `candidate` against the parent of `commit`. Nothing, if it fails its tests.
 * @param {Bench} bench
 * @param {string} root
 * @param {string} commit
 * @param {string} candidate
 * @returns {Probed | undefined}
 */
function probe(bench, root, commit, candidate) {
  const args = ['check', '--json', '--probe', '--base', `${commit}^`, '--commit', candidate]
  const reply = JSON.parse(
    spawnSync(bench.whetstone, args, { cwd: root, env: bench.env, encoding: 'utf8' }).stdout,
  )
  return reply.probe && { ...reply.probe, probeMs: reply.probe_ms, testsMs: reply.evidence[0].duration_ms }
}

/**
 * @param {Bench} bench
 * @param {string} root
 * @param {string} commit
 */
function runCargoMutants(bench, root, commit) {
  const diff = join(bench.dir, 'change.diff')
  bench.exec(root, 'git', ['checkout', '--quiet', '--force', '--detach', commit])
  writeFileSync(diff, bench.exec(root, 'git', ['diff', `${commit}^`, commit]))
  const args = ['mutants', '--in-diff', diff, '--output', bench.dir, '--', '--tests']
  const { error, stdout, stderr } = spawnSync('cargo-mutants', args, {
    cwd: root,
    env: bench.env,
    encoding: 'utf8',
  })
  if (!error) console.log(`    cargo mutants: ${(stdout || stderr).trim().split('\n').at(-1)}`)
}
