//! The controlling terminal. Only its foreground process group may read it, and a job has a group
//! of its own, so the job has to be lent it.

use std::fs::File;
use std::io::{IsTerminal, stdin, stdout};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};

pub struct Terminal {
    device: File,
    /// The modes from before the first loan.
    modes: Option<Termios>,
}

impl Terminal {
    /// Call it once the job has started, or the job inherits the blocked signal.
    pub fn open() -> Option<Self> {
        let device = File::open("/dev/tty").ok()?;
        // Taking the terminal back is done from the background, which TTOU would interrupt.
        SigSet::from(Signal::SIGTTOU).thread_block().ok()?;
        Some(Self {
            device,
            modes: None,
        })
    }

    /// False in a pipeline, whose other commands keep the terminal until the job asks for it.
    pub fn is_ours_alone() -> bool {
        stdin().is_terminal() && stdout().is_terminal()
    }

    pub fn belongs_to(&self, group: Pid) -> bool {
        tcgetpgrp(&self.device) == Ok(group)
    }

    /// Whether `group` has the terminal afterwards. From the background there is none to lend.
    pub fn lend(&mut self, group: Pid) -> bool {
        if self.belongs_to(getpgrp()) {
            self.modes = self.modes.take().or_else(|| tcgetattr(&self.device).ok());
            let _ = tcsetpgrp(&self.device, group);
        }
        self.belongs_to(group)
    }

    /// A job that was `killed` had no chance to turn echo back on, so that is done for it.
    pub fn take_back(&self, killed: bool) {
        let _ = tcsetpgrp(&self.device, getpgrp());
        if let Some(modes) = self.modes.as_ref().filter(|_| killed) {
            let _ = tcsetattr(&self.device, SetArg::TCSANOW, modes);
        }
    }
}
