//! Reads `kubernetes.jobmanager.entrypoint.args`, which a shell splits and Flink's option parser then reads.

#[derive(Debug, PartialEq, Eq)]
pub enum Property {
    Absent,
    Set(String),
    /// The arguments may set it, but only the shell in the pod knows to what.
    Unclear,
}

/// The last `-Dkey=value` or `-D key=value`.
pub fn property(arguments: &str, key: &str) -> Property {
    // Unquoted, each of these ends the command or hides the rest of it.
    let is_one_command = !arguments.trim().contains([';', '|', '&', '\n', '#', '`']);
    let Some(words) = shlex::split(arguments).filter(|_| is_one_command) else {
        return if arguments.contains(key) {
            Property::Unclear
        } else {
            Property::Absent
        };
    };
    let mut found = Property::Absent;
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let assignment = match word.strip_prefix("-D") {
            Some("") => words.next().unwrap_or_default(),
            Some(assignment) => assignment,
            None => {
                // Flink stops reading at a word that is no option, and a variable may expand to any option.
                let mut rest = std::iter::once(word).chain(words);
                return if rest.any(|word| word.contains(key) || word.starts_with('$')) {
                    Property::Unclear
                } else {
                    found
                };
            }
        };
        match assignment.split_once('=') {
            Some((name, value)) if name == key && !value.contains('$') => {
                found = Property::Set(value.to_owned())
            }
            Some((name, _)) if name != key && !name.contains('$') => {}
            None if assignment != key && !assignment.contains('$') => {}
            _ => found = Property::Unclear,
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scheduler(arguments: &str) -> Property {
        property(arguments, "jobmanager.scheduler")
    }

    #[test]
    fn every_spelling_of_the_option_is_read() {
        for arguments in [
            "-Djobmanager.scheduler=adaptive",
            "-D jobmanager.scheduler=adaptive\n",
            "  -Da=1 -D 'jobmanager.scheduler=adaptive' -Db=$POD_IP",
            "-Djobmanager.scheduler=\"adaptive\" --verbose",
            "-Djobmanager.scheduler=default -Djobmanager.scheduler=adaptive",
        ] {
            assert_eq!(
                scheduler(arguments),
                Property::Set("adaptive".into()),
                "{arguments}"
            );
        }
    }

    #[test]
    fn a_lookalike_is_not_the_option() {
        for arguments in [
            "",
            "-D",
            "-Dx.jobmanager.scheduler=adaptive",
            "-Dnote='-Djobmanager.scheduler=adaptive'",
            "-Da='b;c'",
        ] {
            assert_eq!(scheduler(arguments), Property::Absent, "{arguments}");
        }
    }

    #[test]
    fn what_only_the_shell_knows_is_unclear() {
        for arguments in [
            "-Djobmanager.scheduler=$SCHEDULER",
            "-Djobmanager.scheduler=adaptive $MORE",
            "-Djobmanager.scheduler=adaptive -D$MORE",
            "stray -Djobmanager.scheduler=adaptive",
            "-Da=1\n-Djobmanager.scheduler=adaptive",
            "-Da=1;-Djobmanager.scheduler=adaptive",
            "-Djobmanager.scheduler='adaptive",
            "-Djobmanager.scheduler",
        ] {
            assert_eq!(scheduler(arguments), Property::Unclear, "{arguments}");
        }
    }
}
