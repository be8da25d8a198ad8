//! The command's process group, and the signals between it and this process.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{
    self, SIGALRM, SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2, SIGWINCH,
};
use nix::sys::signal::{killpg, raise};
use nix::unistd::{Pid, getpgrp, setsid};

use super::children;
use super::terminal::Terminal;
use crate::exit::Failure;
use crate::signals::{Inbox, uncaught};

pub struct Job {
    /// The command's own process, which leads the group.
    leader: Pid,
    exit: Option<ExitStatus>,
    /// What has stopped the leader, until that is dealt with.
    stopped_by: Option<Signal>,
    /// This process was asked to stop, and will once the job has.
    stop_asked: bool,
    suspended: bool,
    /// The job had the terminal, so the keyboard's signals reached it alone.
    had_terminal: bool,
    terminal: Option<Terminal>,
    inbox: Inbox,
}

impl Job {
    /// Starts the only job of this process, which may use the terminal.
    pub fn start(mut command: Command, inbox: Inbox) -> Result<Self, Failure> {
        inbox.catch(&[SIGTSTP, SIGTTIN, SIGTTOU])?;
        command.process_group(0);
        let mut job = Self::spawn(command, inbox)?;
        job.terminal = Terminal::open();
        if Terminal::is_ours_alone() {
            job.lend_terminal();
        }
        Ok(job)
    }

    /// Starts one of several jobs. It has no terminal, so a prompt fails rather than hangs.
    pub fn start_among_others(mut command: Command, inbox: Inbox) -> Result<Self, Failure> {
        // SAFETY: setsid is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        Self::spawn(command, inbox)
    }

    fn spawn(mut command: Command, inbox: Inbox) -> Result<Self, Failure> {
        inbox.catch(&[SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH])?;
        // Orphans come here to be reaped. Under an init that reaps nothing, their remains would
        // make the group look alive.
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_child_subreaper(true);
        let leader = children::spawn(&mut command).map_err(|error| {
            Failure::CannotStart(command.get_program().to_string_lossy().into_owned(), error)
        })?;
        Ok(Self {
            leader,
            exit: None,
            stopped_by: None,
            stop_asked: false,
            suspended: false,
            had_terminal: false,
            terminal: None,
            inbox,
        })
    }

    pub fn signal(&self, signal: Signal) {
        // It fails when the group is gone, or wholly another user's: either way, nothing to do.
        let _ = killpg(self.leader, signal);
    }

    pub fn reap(&mut self) {
        for status in children::changes(self.leader) {
            match status.stopped_signal() {
                Some(signal) => self.stopped_by = Signal::try_from(signal).ok(),
                None => self.exit = Some(status),
            }
        }
    }

    fn killed_by(&self) -> Option<i32> {
        self.exit?.signal()
    }

    pub fn has_exited(&self) -> bool {
        self.exit.is_some()
    }

    pub fn is_gone(&mut self) -> bool {
        self.reap();
        self.has_exited() && killpg(self.leader, None).is_err()
    }

    /// After KILL no process runs again, but one stuck in the kernel can be slow to vanish.
    pub fn await_death(&mut self) {
        let began = Instant::now();
        while !self.is_gone() && began.elapsed() < Duration::from_secs(2) {
            self.inbox.next(Duration::from_millis(10));
        }
    }

    /// Acts on a stop of the job, or else on the next signal within `patience`.
    pub fn attend(&mut self, patience: Duration) {
        let Some(signal) = self.stopped_by.take() else {
            return self.linger(patience);
        };
        let wants_terminal = self.terminal.is_some() && matches!(signal, SIGTTIN | SIGTTOU);
        if wants_terminal && !self.stop_asked && self.lend_terminal() {
            return;
        }
        // Any other stop is between the job and whoever sent it, and the lease goes on.
        if wants_terminal || self.stop_asked || self.has_terminal() {
            self.suspend();
        }
    }

    /// Passes on the next signal within `patience`.
    pub fn linger(&mut self, patience: Duration) {
        match self.inbox.next(patience) {
            None | Some(SIGCHLD) => {}
            // Another command of our pipeline, such as a pager, wants the terminal back.
            Some(SIGTTIN | SIGTTOU) if self.has_terminal() => {
                self.take_terminal_back();
                let _ = killpg(getpgrp(), SIGCONT);
            }
            Some(SIGTSTP | SIGTTIN | SIGTTOU) => {
                self.stop_asked = true;
                self.signal(SIGTSTP);
            }
            Some(signal) => self.signal(signal),
        }
    }

    /// Stops this process with the job, so that the shell sees both stop. Returns after `fg` or
    /// `bg`, with the job still stopped: its lease may have run out meanwhile.
    fn suspend(&mut self) {
        self.signal(SIGSTOP);
        self.take_terminal_back();
        self.suspended = true;
        let pipeline_knows = std::mem::take(&mut self.stop_asked);
        uncaught(SIGTSTP, || send_home(SIGTSTP, !pipeline_knows));
    }

    pub fn resume_if_suspended(&mut self) {
        if std::mem::take(&mut self.suspended) {
            self.stopped_by = None;
            if !(self.had_terminal && self.lend_terminal()) {
                self.signal(SIGCONT);
            }
        }
    }

    fn has_terminal(&self) -> bool {
        let terminal = self.terminal.as_ref();
        terminal.is_some_and(|terminal| terminal.belongs_to(self.leader))
    }

    fn lend_terminal(&mut self) -> bool {
        let terminal = self.terminal.as_mut();
        let lent = terminal.is_some_and(|terminal| terminal.lend(self.leader));
        if lent {
            // The job may have touched the terminal already, and been stopped for it.
            self.signal(SIGCONT);
        }
        lent
    }

    pub fn take_terminal_back(&mut self) {
        self.had_terminal = self.has_terminal();
        if let Some(terminal) = self.terminal.as_ref().filter(|_| self.had_terminal) {
            terminal.take_back(self.killed_by().is_some());
        }
    }

    pub fn outcome(&self) -> Result<(), Failure> {
        match (self.killed_by(), self.exit.and_then(|exit| exit.code())) {
            (Some(signal), _) => Err(Failure::signal(signal)),
            (_, Some(0)) => Ok(()),
            (_, status) => Err(Failure::Status(status.unwrap_or(1) as u8)),
        }
    }

    /// If the job died of `signal` at a terminal, dies of it too: only then does a shell leave the
    /// loop or script around this command.
    pub fn pass_on(&self, signal: Signal) {
        let fatal = self.killed_by() == Some(signal as i32);
        let in_front = |terminal: &Terminal| terminal.belongs_to(getpgrp());
        if fatal && self.terminal.as_ref().is_some_and(in_front) {
            uncaught(signal, || send_home(signal, self.had_terminal));
        }
    }
}

/// Signals this process, or its whole group where the keyboard would have but for the job.
fn send_home(signal: Signal, whole_group: bool) {
    let _ = if whole_group {
        killpg(getpgrp(), signal)
    } else {
        raise(signal)
    };
}
