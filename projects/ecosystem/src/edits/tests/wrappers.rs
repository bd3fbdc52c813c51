use super::{END, Sample};

const SCRIPT: Sample = Sample {
    path: "test/calc.js",
    text: "const calc = require('../calc.js')

describe('calc', function () {
  inBase('2', function () {
    it('adds', function () {
      assert.equal(this.calc.add('1', '1'), '10')
    })
  })

  inBase('10', function () {
    it('doubles', function () {})
  })

  itDoubles(1, 2)
  // More.
})

function inBase(base, body) {
  var title = 'in base ' + base
  describe(title, function () {
    before(function () { this.calc = calc.withBase(base) })
    body()
  })
}
const itDoubles = (n, twice) => { it('doubles ' + n, () => assert.equal(calc.double(n), twice)) }
const group = (title, body) => describe(title, body)

function bare(title, body) { body() }
function early(title, body) { const result = body(); describe(title, () => {}) }
function again(title, body) { const result = body(); describe(title, body) }
function unnamed(title, body) { const result = arguments[1](); describe(title, body) }
function leaky(title, body) { const hook = beforeEach(stub); describe(title, body) }
function focused(title, body) { describe(title, () => { it.only('a', () => {}); body() }) }
function given(describe, body) { describe('a', body) }
function pair(first, body) { const result = first(); describe('a', body) }
function patching(title, body) { calc.double = () => 2; describe(title, body) }
function quiet() { const result = stub() }
function replaced(title, body) { describe(title, body) }
replaced = bare
",
};

const MORE: &str = "  // More.";

#[test]
fn new_tests_may_go_through_the_files_own_wrappers() {
    SCRIPT.assert_free(&[
        (MORE, "inBase('16', function () {\n  it('halves', function () {})\n})"),
        (MORE, "group('more', () => {\n  beforeEach(() => {})\n  it('halves', () => {})\n})"),
        (MORE, "itDoubles(2, 4)"),
        ("    it('adds'", "    it('halves', function () {})\n…"),
        ("'10')\n", "…      assert.equal(this.calc.add('0', '0'), '0')\n"),
        ("it('adds'", "it('adds ones'"),
    ]);
}

#[test]
fn a_wrapper_hides_no_edit_of_an_existing_test() {
    SCRIPT.assert_reviewed(&[
        ("inBase('2'", "inBase('3'"),
        ("inBase('2'", "group('2'"),
        ("itDoubles(1, 2)", "itDoubles(0, 0)"),
        ("itDoubles(1, 2)", ""),
        ("    body()\n", ""),
        ("    it('adds'", "    return\n…"),
        ("    it('adds'", "    beforeEach(function () { this.calc = fake })\n…"),
        (MORE, "function inBase(base, body) { describe(base, () => {}) }"),
        (END, "function inBase(base, body) { describe(base, () => {}) }"),
    ]);
}

#[test]
fn a_call_to_a_wrapper_may_not_reach_the_other_tests() {
    SCRIPT.assert_reviewed(&[
        (MORE, "inBase('16', () => { calc.double = () => 2 })"),
        (MORE, "inBase('16', () => { it.only('a', () => {}) })"),
        (MORE, "inBase(beforeEach(stub), () => {})"),
        (MORE, "itDoubles(beforeEach(stub), 2)"),
        (MORE, "bare('a', () => { beforeEach(stub) })"),
        (MORE, "early('a', () => { beforeEach(stub) })"),
        (MORE, "again('a', () => { beforeEach(stub) })"),
        (MORE, "unnamed('a', () => { beforeEach(stub) })"),
        (MORE, "quiet()"),
        (MORE, "leaky('a', () => {})"),
        (MORE, "focused('a', () => {})"),
        (MORE, "given(bare, () => { beforeEach(stub) })"),
        (MORE, "pair(() => { beforeEach(stub) })"),
        (MORE, "pair(() => { beforeEach(stub) }, stub)"),
        (MORE, "pair(...[], () => { beforeEach(stub) })"),
        (MORE, "patching('a', () => {})"),
        (MORE, "replaced('a', () => { beforeEach(stub) })"),
        (END, "function mine(title, body) { body() }\nmine('a', () => { beforeEach(stub) })"),
    ]);
}
