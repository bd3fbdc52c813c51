// What a verdict costs, beside the same tests run directly and warm; and the memory for a huge report.

import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { median, medianMs } from '../bench.mjs'

const [TEST_FILES, TESTS_PER_FILE] = [20, 30]
const RUNS = 5
const HUGE = 100_000

/** @typedef {import('../bench.mjs').Bench} Bench */

/** @param {Bench} bench */
export async function run(bench) {
  await timeVerdicts(bench)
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

/** @param {Bench} bench */
async function timeVerdicts(bench) {
  const python = bench.installed('python/bin/python')
  // With this set, no run of pytest would be warm.
  Reflect.deleteProperty(bench.env, 'PYTHONDONTWRITEBYTECODE')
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
  const submit = await claimIn(bench, root)
  const directly = () => bench.exec(root, python, ['-m', 'pytest', '-q', `--junitxml=${bench.dir}/unit.xml`])
  const cold = { measure: 'pytest with nothing compiled', unit: 'ms', ours: await medianMs(1, directly) }
  const warm = { peer: 'pytest', theirs: await medianMs(1, directly) }
  bench.report({ ...cold, ...warm })
  writeFileSync(join(root, 'sums.py'), `${code(0)}# The first\n`)
  const first = { measure: 'the first verdict, with both setups and the base', unit: 'ms' }
  bench.report({ ...first, ours: await medianMs(1, submit), ...warm })

  const kinds = [
    { measure: 'a passing verdict', verdict: 'pass', files: { 'sums.py': code(0) } },
    { measure: 'a failing verdict', verdict: 'fail', files: { 'sums.py': code(1) } },
    {
      measure: 'a verdict with changed tests',
      verdict: 'pass',
      files: {
        'sums.py': code(0),
        'tests/test_0.py': testFile(0).replace('total(200000)', 'total(200_000)'),
      },
    },
  ]
  for (const { measure, verdict, files } of kinds) {
    const [ours, theirs] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])]
    for (let index = 0; index < RUNS; index++) {
      bench.exec(root, 'git', ['restore', '.'])
      theirs.push(await medianMs(1, directly))
      for (const [path, text] of Object.entries(files)) {
        writeFileSync(join(root, path), `${text}# ${measure} ${index}\n`)
      }
      ours.push(await medianMs(1, async () => assert.equal((await submit()).verdict, verdict)))
    }
    bench.report({ measure, unit: 'ms', ours: median(ours), peer: 'pytest', theirs: median(theirs) })
  }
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
 */
async function claimIn(bench, root) {
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])
  const client = await bench.serve(root)
  await client.call('task_put', { tasks: [{ title: 'Change it' }] })
  const { execution } = await client.call('task_claim')
  return async () => {
    const reply = await client.call('task_submit', { execution: execution.id, wait_s: 300 })
    const [peak, bytes] = [client.residentMb('VmHWM'), JSON.stringify(reply).length]
    return { verdict: reply.evidence[0].verdict, peak, bytes }
  }
}
