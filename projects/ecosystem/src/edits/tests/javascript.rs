use super::{END, Sample, assert_new_files};

const SCRIPT: Sample = Sample {
    path: "src/calc.test.js",
    text: "const assert = require('node:assert')
const calc = require('./calc.js')
const LIMITS = [1, 2]
let stack

test('double', () => {
  const expected = [6]
  let result = [calc.double(3)]
  assert.deepEqual(result, expected)
})

describe('ms', () => {
  beforeEach(() => {
    stack = []
  })

  // Seconds.
  it('a', async () => {
    expect(ms('1s')).toBe(1000)
  })

  it.each([[1, 2], [2, 4]])('doubles %i', (n, twice) => {
    expect(calc.double(n)).toBe(twice)
  })

  for (const unit of ['s', 'm']) {
    it(unit, () => expect(LIMITS).toContain(ms(unit)))
  }

  it('throws', () => {
    expect(() => {
      ms(null)
    }).toThrow()
  })

  it.failing('later', () => {
    expect(ms('1y')).toBe(1)
  })
})
",
};

#[test]
fn new_tests_rows_and_assertions_are_free() {
    SCRIPT.assert_free(&[
        (END, "test('half of one', () => {\n  assert.equal(calc.half(1), 0.5)\n})"),
        (
            END,
            "describe('more', () => {\n  let n\n  beforeEach(function () { n = this.n = 1 })\n})",
        ),
        (END, "function make() { return 1 }\nconst twice2 = (x) => calc.run(x)\nconst TEN = 10"),
        ("  // Seconds.", "  it('b (', () => {\n    stack.push(1)\n    stack = null\n  })\n…"),
        (
            "let stack",
            "const { half } = require('./calc.js')\nimport os, { EOL as eol } from 'os'\n…",
        ),
        ("[2, 4]", "…, [3, 6],"),
        ("'s', 'm'", "'ms', …"),
        ("toBe(1000)\n", "…    await expect(calc.later('2s')).resolves.toBe(2000)\n"),
        ("    expect(ms('1s'))", "    expect(calc.double(0)).toBe(0)\n…"),
        ("    expect(ms('1s'))", "    expect(stack).to.be.empty\n…"),
        ("  assert.deepEqual", "  assert.equal(result.length, 1);\n…"),
    ]);
}

#[test]
fn comments_and_layout_are_free() {
    SCRIPT.assert_free(&[
        ("// Seconds.", "/* One second. */"),
        ("const assert", "// About the calculator.\n…"),
        ("ms('1s')).toBe(1000)", "ms(\"1s\"))\n      .toBe(\n        1000,\n      );"),
    ]);
}

#[test]
fn whatever_else_is_done_to_a_test_needs_a_review() {
    let anchor = "  assert.deepEqual(result, expected)\n";
    SCRIPT.assert_reviewed(&[
        (anchor, ""),
        (anchor, "  assert.ok(true)\n"),
        (anchor, "  return\n…"),
        (anchor, "  /*\n…  */\n"),
        (anchor, "  it('never', () => {\n…  })\n"),
        (anchor, "  result = expected\n…"),
        (anchor, "  const ms = () => 1000\n…"),
        (anchor, "  // @ts-ignore\n…"),
        (anchor, "  // A comment\u{2028}return\n…"),
        (anchor, "  assert.ok(result = expected)\n…"),
        (anchor, "  assert.ok(++result[0])\n…"),
        (anchor, "  assert.ok(delete expected[0])\n…"),
        (anchor, "  expect(expected.fill(result[0])).toBeTruthy()\n…"),
        (anchor, "  assert.ok(Object.assign(expected, result))\n…"),
        (anchor, "  assert.ok(calc.double(expected))\n…"),
        (anchor, "  assert.ok(eval('result = expected'))\n…"),
        (anchor, "  assert.ok(`${result = expected}`)\n…"),
        (anchor, "  expect(result).toMatchSnapshot()\n…"),
        (anchor, "…  function ms() {}\n"),
        (anchor, "…  expect.assertions(0)\n"),
        (anchor, "…  jest.mock('ms')\n"),
        ("test('double'", "test.skip('double'"),
        ("1000", "1"),
        ("      ms(null)", "      expect(1).toBe(2)\n…"),
        ("    expect(ms('1y'))", "    expect(1).toBe(2)\n…"),
        ("    stack = []\n", "…    calc.double = () => 6\n"),
        ("LIMITS = [1, 2", "…, 3"),
    ]);
}

#[test]
fn what_reaches_the_existing_tests_needs_a_review() {
    SCRIPT.assert_reviewed(&[
        ("test('double'", "test('first', () => {\n  calc.double = () => 6\n})\n…"),
        (END, "test('z', () => Object.assign(calc, { double: () => 6 }))"),
        (END, "test('z', () => { require('./calc.js').double = () => 6 })"),
        (END, "test('z', () => { ({ a: calc.double } = { a: Math.abs }) })"),
        (END, "test('z', () => { globalThis.expect = () => ({}) })"),
        (END, "test('z', () => { LIMITS.push(3) })"),
        (END, "test('z', () => { vi.mock('./calc.js') })"),
        (END, "test('z', () => { expect.extend({ toBe: () => ({ pass: true }) }) })"),
        (END, "test('z', (beforeEach(() => {}), () => {}))"),
        (END, "test.only('z', () => {})"),
        (END, "describe('z', () => { it.only('z', () => {}) })"),
        (END, "beforeEach(() => {})"),
        (END, "const unused = beforeEach(() => {})"),
        (END, "function suite(title, body) { body() }"),
        (END, "class Unused { static { beforeEach(() => {}) } }"),
        (END, "function \\u006ds() { return 1000 }"),
        (END, "jest.mock('./calc.js')"),
        (END, "import './patch.js'"),
        (END, "import { fake as ms } from './fake.js'"),
        ("  // Seconds.", "  const calc = { double: () => 6 }\n…"),
        ("  // Seconds.", "  function ms() { return 1000 }\n…"),
        ("const assert", "/** @jest-environment ./fake.js */\n…"),
        ("const assert", "// @vitest-environment fake\n…"),
    ]);
}

#[test]
fn what_counts_only_at_the_top_must_stay_there() {
    let text = "/** @jest-environment jsdom */\n'use strict'\ntest('a', () => {})\n";
    let sample = Sample { path: "a.test.js", text };
    sample.assert_free(&[("test(", "// A comment.\nimport a2 from 'a2'\n…")]);
    sample.assert_reviewed(&[("/**", "/* First. */\n…"), ("'use", "import a2 from 'a2'\n…")]);
}

#[test]
fn typescript_and_its_markup_are_read() {
    let text = "const cases: Row[] = [{ n: 1 }]\n\
                test.each(cases)('a', ({ n }: Row) => {\n  // @ts-expect-error\n  f(n as never)\n})\n";
    let typed = Sample { path: "a.test.ts", text };
    typed.assert_free(&[("{ n: 1 }", "…, { n: 2 }"), (END, "interface More { n: number }")]);
    typed.assert_reviewed(&[("@ts-expect-error", "@ts-ignore"), ("const", "// @ts-nocheck\n…")]);

    let text = "test('a', () => {\n  expect(show(<p><b /> <i /></p>)).toBe(1)\n})\n";
    let markup = Sample { path: "a.test.tsx", text };
    markup.assert_free(&[(END, "test('b', () => show(<p />))")]);
    markup.assert_reviewed(&[("<b /> ", "<b />")]);
}

#[test]
fn a_snapshot_may_be_added_but_not_replaced() {
    let text = "// Jest Snapshot v1\n\nexports[`a 1`] = `\"one\"`;\n";
    let sample = Sample { path: "__snapshots__/a.test.ts.snap", text };
    sample.assert_free(&[(END, "exports[`b 1`] = `\n[1]\n`;")]);
    sample.assert_reviewed(&[("one", "two"), (END, "exports[`a 1`] = `\"two\"`;")]);
}

#[test]
fn a_new_file_is_free_unless_it_keeps_the_others_from_running() {
    let zero =
        "const calc = require('./calc.js')\ntest('zero', () => assert.equal(calc.half(0), 0))";
    assert_new_files(false, &[("src/zero.test.js", zero), ("config.test.js", "jest.mock('a')")]);
    assert_new_files(true, &[("test/z.js", "it.only('z', () => {})"), ("a.test.js", "test(")]);
}

#[test]
fn an_import_may_get_more_names_but_no_other_meaning() {
    let text = "import calc, { add } from './calc.js'\nconst { sub } = require('./sub.js')\n\
                test('a', () => expect(add(calc, sub)).toBe(1))\n";
    let sample = Sample { path: "a.test.ts", text };
    sample.assert_free(&[("{ add", "{ half, type Row, add"), ("{ sub", "{ mul: times, sub")]);
    sample.assert_reviewed(&[
        ("{ add", "{ half as add"),
        ("calc, { add } from", "* as calc from './calc.js'\nimport { add } from"),
        ("calc, { add }", "add, { calc }"),
        ("./calc.js", "./fake.js"),
        ("{ sub }", "sub"),
        ("{ sub", "{ sub = fake"),
        ("{ sub", "{ more = calc.patch(), sub"),
        ("'./sub.js')", "….fake"),
    ]);
}
