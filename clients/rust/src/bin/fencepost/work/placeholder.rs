//! The argument that stands for the task.

use std::ffi::OsString;

use crate::exit::Failure;

pub const DEFAULT: &str = "{}";

/// What GNU parallel and fd fill with parts of a path, and so is meant as the task too.
const FOREIGN: [&str; 5] = ["{.}", "{/}", "{//}", "{/.}", "{#}"];

/// Whether `command` has `placeholder` as an argument. Anywhere else it is refused: left as it is
/// it would be wrong, and filled in it could make a payload part of a script.
pub fn is_taken_by(command: &[OsString], placeholder: &str) -> Result<bool, Failure> {
    let foreign = FOREIGN.into_iter().filter(|_| placeholder == DEFAULT);
    let marks = Vec::from_iter(foreign.chain([placeholder]));
    let mut is_taken = false;
    for (position, word) in command.iter().map(|it| it.to_string_lossy()).enumerate() {
        if position > 0 && word == placeholder {
            is_taken = true;
        } else if let Some(mark) = marks.iter().find(|mark| word.contains(**mark)) {
            return Err(Failure::Usage(format!(
                "The {mark} in {word:?} would not be replaced, as only an argument that is exactly \
                 {placeholder} is. To build on the payload, hand it to a shell: \
                 sh -c 'mv \"$1\" \"$1.bak\"' sh {placeholder}. If {mark} is meant as it stands, \
                 choose another --placeholder."
            )));
        }
    }
    Ok(is_taken)
}
