use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use weir_lab::{Process, scratch_dir};

use super::logs::{assert_shows, audit, record};

fn append(path: &Path, text: &str) {
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(path)
        .expect("open the log");
    file.write_all(text.as_bytes()).expect("append to the log");
}

#[test]
fn a_followed_file_is_read_through_half_lines_rotation_and_truncation() {
    let folder = scratch_dir("follow");
    let file = |name: &str| folder.path().join(name);
    let rotate = || {
        for (from, to) in [("log.2", "log.3"), ("log.1", "log.2"), ("log", "log.1")] {
            fs::rename(file(from), file(to)).ok();
        }
    };
    let third = record("3", 3);
    append(&file("log.1"), &record("1", 1));
    append(&file("log"), &(record("2", 2) + &third[..50]));
    let mut command = audit(&["--follow", "-o", "json", "log", "log.1"]);
    command.current_dir(folder.path());
    let follower = Process::start("weir audit", command);
    assert_shows(&follower, &["1", "2"]);

    // Stopped, it finds its file two rotations behind.
    follower.signal(weir_lab::Signal::STOP);
    append(&file("log"), &third[50..]);
    rotate();
    append(&file("log"), &record("4", 4));
    rotate();
    append(&file("log"), &record("longer", 5));
    follower.signal(weir_lab::Signal::CONT);
    assert_shows(&follower, &["1", "2", "3", "4", "longer"]);

    fs::write(file("log"), record("6", 6)).expect("empty the log and write to it");
    assert_shows(&follower, &["1", "2", "3", "4", "longer", "6"]);
    assert!(!follower.log().contains("could not read"));
}

#[test]
fn a_followed_pipe_shows_rows_while_it_is_open_and_ends_with_it() {
    let mut command = audit(&["--follow", "-"]);
    let mut follower = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("start weir");
    let mut input = follower.stdin.take().expect("its input");
    let mut rows = BufReader::new(follower.stdout.take().expect("its output"))
        .lines()
        .map_while(Result::ok)
        .skip(1);
    for id in ["first", "second"] {
        input
            .write_all(record(id, 0).as_bytes())
            .expect("write a record");
        assert!(rows.next().is_some_and(|row| row.contains(id)));
    }
    drop(input);
    assert!(follower.wait().expect("its end").success());
}
