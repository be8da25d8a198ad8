//! Reading what a job prints, a line at a time, so that the lines of several jobs do not mix.

use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::poll::{PollFd, PollFlags, poll};

/// A longer line comes in pieces.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// A job's pipe. A process that has left the job may keep it open for ever, so it also ends when
/// it is empty and the job is over.
struct Pipe<'a> {
    reader: PipeReader,
    is_over: &'a AtomicBool,
}

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_over = self.is_over.load(Ordering::SeqCst);
            let patience_ms: u8 = if is_over { 0 } else { 100 };
            let mut readable = [PollFd::new(self.reader.as_fd(), PollFlags::POLLIN)];
            match poll(&mut readable, patience_ms)? {
                0 if is_over => return Ok(0),
                0 => {}
                _ => return self.reader.read(buffer),
            }
        }
    }
}

/// Calls `each` with every line and its newline, until the pipe ends or `each` fails.
pub fn lines(
    reader: PipeReader,
    is_over: &AtomicBool,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut pipe, mut line) = (BufReader::new(Pipe { reader, is_over }), Vec::new());
    while (&mut pipe)
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)?
        > 0
    {
        each(&line)?;
        line.clear();
    }
    Ok(())
}
