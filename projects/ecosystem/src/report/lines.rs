//! Feeding printed output to a parser, one line at a time and in bounded memory.

use whetstone_core::text;

use super::collector::Collector;
use super::encoding::without_colours;

/// The rest of a longer line is dropped. No line that holds a result comes near this.
const LINE_BYTES: usize = 64 << 10;

/// A format that a runner prints. An error is the reason why the report cannot be used.
pub trait LineParser: Send {
    /// Takes one line, without its ending.
    fn line(&mut self, line: &str, collector: &mut Collector) -> Result<(), String>;

    /// Called after the last line. Gives whether the runner was heard from at all.
    fn end(&mut self, collector: &mut Collector) -> Result<bool, String>;
}

/// The output of a runner whose report is a file.
pub struct BesideReport;

impl LineParser for BesideReport {
    fn line(&mut self, line: &str, collector: &mut Collector) -> Result<(), String> {
        collector.console.read(&without_colours(line));
        Ok(())
    }

    fn end(&mut self, _: &mut Collector) -> Result<bool, String> {
        Ok(false)
    }
}

/// One stream of output.
pub struct Lines {
    parser: Box<dyn LineParser>,
    partial: Vec<u8>,
    /// The parser's first error, after which it is given nothing more.
    result: Result<(), String>,
}

impl Lines {
    pub fn new(parser: Box<dyn LineParser>) -> Self {
        Self { parser, partial: Vec::new(), result: Ok(()) }
    }

    pub fn push(&mut self, output: &[u8], collector: &mut Collector) {
        for piece in output.split_inclusive(|byte| *byte == b'\n') {
            let room = LINE_BYTES - self.partial.len();
            self.partial.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line(collector);
            }
        }
    }

    /// Ends the stream, and gives whether the runner was heard from at all.
    pub fn finish(mut self, collector: &mut Collector) -> Result<bool, String> {
        self.end_line(collector);
        self.result?;
        self.parser.end(collector)
    }

    /// Reads output that was saved to a file.
    pub fn read(mut self, saved: &str, collector: &mut Collector) -> Result<(), String> {
        self.push(saved.as_bytes(), collector);
        self.finish(collector).map(drop)
    }

    fn end_line(&mut self, collector: &mut Collector) {
        if self.result.is_ok() {
            let line = text::decode(&self.partial);
            self.result = self.parser.line(line.trim_end_matches(['\r', '\n']), collector);
        }
        self.partial.clear();
    }
}
