// What a verdict costs, beside the same tests run directly and warm; and the memory for a huge report.

import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { median, medianMs } from '../bench.mjs'

const [TEST_FILES, TESTS_PER_FILE] = [20, 30]
const RUNS = 5
const PROJECTS = 10
const HUGE = 100_000

/** @typedef {import('../bench.mjs').Bench} Bench */

/** @param {Bench} bench */
export async function run(bench) {
  // With this set, no run of pytest would be warm.
  Reflect.deleteProperty(bench.env, 'PYTHONDONTWRITEBYTECODE')
  // The sandbox lets a check read the programs on `PATH`.
  Object.assign(bench.env, { PATH: `${bench.installed('python/bin')}:${process.env.PATH}` })
  await timeVerdicts(bench)
  await timeOneOfTen(bench)
  await weighHugeReport(bench)
}

/**
 * It sleeps where real code would compute, so that the tests take as long on a busy machine.
 * @param {number} offset what a wrong `total` adds
 */
const code = (offset) => `import time

def total(n):
    time.sleep(0.005)
    return n * (n - 1) // 2 + (${offset} if n == 200_000 else 0)
`

/** @param {number} file */
function testFile(file) {
  const tests = Array.from({ length: TESTS_PER_FILE }, (_, test) => {
    const n = 200_000 + file * TESTS_PER_FILE + test
    return `def test_${test}():\n    assert total(${n}) == ${(n * (n - 1)) / 2}\n`
  })
  return `from sums import total\n\n${tests.join('\n')}`
}

const ADDED_TEST = 'from sums import total\n\ndef test_added():\n    assert total(3) == 3\n'

/** @param {Bench} bench */
async function timeVerdicts(bench) {
  const python = bench.installed('python/bin/python')
  const tests = Array.from({ length: TEST_FILES }, (_, file) => [`tests/test_${file}.py`, testFile(file)])
  const root = bench.repository({
    ...Object.fromEntries(tests),
    'sums.py': code(0),
    'requirements.txt': 'pytest\n',
    '.gitignore': '__pycache__\n.pytest_cache\n.venv\n',
    '.whetstone/config.toml': `[gate]
tests = ["tests/**"]
setup = "${python} -m venv .venv"
cache_key = ["requirements.txt"]

[[gate.check]]
id = "unit"
run = "${python} -m pytest -q --junitxml=$WHETSTONE_REPORTS/unit.xml"
report = "junit"
`,
  })
  const directly = () => bench.exec(root, python, ['-m', 'pytest', '-q', `--junitxml=${bench.dir}/unit.xml`])
  const cold = { measure: 'pytest with nothing compiled', unit: 'ms', ours: await medianMs(1, directly) }
  const warm = { peer: 'pytest', theirs: await medianMs(1, directly) }
  bench.report({ ...cold, ...warm })

  let [submit, changes] = [await claimIn(bench, root), 0]
  /**
   * Times the verdict on the last commit with `files` changed.
   * @param {string} verdict
   * @param {Record<string, string>} files
   */
  const time = (verdict, files) => {
    for (const [path, text] of Object.entries(files)) {
      writeFileSync(join(root, path), `${text}# Change ${changes++}\n`)
    }
    return medianMs(1, async () => assert.equal((await submit()).verdict, verdict)).finally(() => {
      bench.exec(root, 'git', ['restore', '.'])
      bench.exec(root, 'git', ['clean', '--force', 'tests'])
    })
  }
  /**
   * Reports each of the times that `round` gives, in turns with the tests run directly.
   * @param {() => Promise<Record<string, number>>} round
   */
  const compare = async (round) => {
    const [rounds, theirs] = [/** @type {Record<string, number>[]} */ ([]), /** @type {number[]} */ ([])]
    for (let index = 0; index < RUNS; index++) {
      theirs.push(await medianMs(1, directly))
      rounds.push(await round())
    }
    for (const measure of Object.keys(rounds[0] ?? {})) {
      const ours = median(rounds.map((times) => Number(times[measure])))
      bench.report({ measure, unit: 'ms', ours, peer: 'pytest', theirs: median(theirs) })
    }
  }
  const [sound, broken] = [{ 'sums.py': code(0) }, { 'sums.py': code(1) }]
  const edited = { ...sound, 'tests/test_0.py': testFile(0).replace('total(200000)', 'total(200_000)') }
  const added = { ...sound, 'tests/test_added.py': ADDED_TEST }

  const first = { measure: 'the first verdict, with both setups and the base', unit: 'ms' }
  bench.report({ ...first, ours: await time('pass', sound), ...warm })
  await compare(async () => ({
    'a passing verdict': await time('pass', sound),
    'a failing verdict': await time('fail', broken),
    'the next attempt, where the same test still fails': await time('fail', broken),
    'the attempt that mends it': await time('pass', sound),
    'a verdict with added tests': await time('pass', added),
    'a verdict with edited tests': await time('pass', edited),
  }))
  submit = await claimIn(bench, root, { WHETSTONE_JOBS: '1' })
  await compare(async () => ({
    'a failing verdict with no free core': await time('fail', broken),
    'the attempt that mends it': await time('pass', sound),
    'a verdict with added tests and no free core': await time('pass', added),
  }))
}

/** @param {Bench} bench */
async function timeOneOfTen(bench) {
  const python = bench.installed('python/bin/python')
  const projects = Array.from({ length: PROJECTS }, (_, number) => `project-${number}`)
  const filesOf = (/** @type {string} */ dir) => [
    [`${dir}/sums.py`, code(0)],
    ...Array.from({ length: TEST_FILES / 4 }, (_, file) => [`${dir}/tests/test_${file}.py`, testFile(file)]),
  ]
  const checkOf = (/** @type {string} */ dir) => `[[gate.check]]
id = "${dir}"
dir = "${dir}"
inputs = ["${dir}"]
run = "${python} -m pytest -q --junitxml=$WHETSTONE_REPORTS/unit.xml"
report = "junit"
`
  const root = bench.repository({
    ...Object.fromEntries(projects.flatMap(filesOf)),
    '.gitignore': '__pycache__\n.pytest_cache\n',
    '.whetstone/config.toml': projects.map(checkOf).join('\n'),
  })
  const pytest = ['-m', 'pytest', '-q', `--junitxml=${bench.dir}/unit.xml`]
  const directly = () => projects.map((dir) => bench.exec(join(root, dir), python, pytest))
  const submit = await claimIn(bench, root)
  const [ours, theirs] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])]
  // The first of each warms it.
  for (let index = 0; index <= 3; index++) {
    theirs.push(await medianMs(1, directly))
    writeFileSync(join(root, 'project-0/sums.py'), `${code(0)}# Change ${index}\n`)
    ours.push(await medianMs(1, async () => assert.equal((await submit()).verdict, 'pass')))
  }
  const row = { measure: `a change to one of ${PROJECTS} projects`, unit: 'ms', peer: 'pytest in all' }
  bench.report({ ...row, ours: median(ours.slice(1)), theirs: median(theirs.slice(1)) })
}

/** @param {Bench} bench */
async function weighHugeReport(bench) {
  const root = bench.repository({
    'report.js': `const step = Number(require('fs').readFileSync('step', 'utf8'))
const test = (_, n) => \`<testcase classname="suite\${n % 500}" name="test \${n}">\${n % step ? '' : '<failure message="wrong"/>'}</testcase>\`
console.log(\`<testsuite>\${Array.from({ length: ${HUGE} }, test).join('\\n')}</testsuite>\`)
process.exitCode = 1
`,
    step: String(HUGE),
    '.whetstone/config.toml': `[[gate.check]]
id = "unit"
run = "node report.js > $WHETSTONE_REPORTS/unit.xml"
report = "junit"
`,
  })
  const submit = await claimIn(bench, root)
  writeFileSync(join(root, 'step'), '10')
  const { verdict, peak, bytes } = await submit()
  assert.equal(verdict, 'fail')
  console.log(`  ${HUGE} tests, a tenth broken: the server's peak is ${Math.round(peak)} MB`)
  console.log(`  its reply: ${bytes} bytes`)
}

/**
 * Claims a task in `root`, and gives a function that submits it and tells how the check went.
 * @param {Bench} bench
 * @param {string} root
 * @param {Record<string, string>} env
 */
async function claimIn(bench, root, env = {}) {
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])
  const client = await bench.serve(root, undefined, env)
  const { tasks } = await client.call('task_put', { tasks: [{ title: `Change ${randomUUID()}` }] })
  const { execution } = await client.call('task_claim', { task: tasks[0].id })
  return async () => {
    const reply = await client.call('task_submit', { execution: execution.id, wait_s: 300 })
    const [peak, bytes] = [client.residentMb('VmHWM'), JSON.stringify(reply).length]
    return { verdict: reply.evidence[0].verdict, peak, bytes }
  }
}
