//! `tokio-app current|multi STEP...`, where a step is sleep, early, lock, blocking or in_place.
use std::sync::{mpsc, Mutex};
use std::time::{Duration, Instant};

const BLOCK: Duration = Duration::from_millis(120);
// Printed at the end, so as not to lengthen the block.
static TRUTHS: Mutex<Vec<(&str, u32, f64)>> = Mutex::new(Vec::new());

macro_rules! plant {
    ($function:literal, $statement:expr) => {
        let started = Instant::now();
        $statement;
        let ms = started.elapsed().as_secs_f64() * 1e3;
        TRUTHS.lock().unwrap().push(($function, line!(), ms));
    };
}

#[inline(never)]
async fn sleepy_task() {
    plant!("sleepy_task", std::thread::sleep(BLOCK));
}

#[inline(never)]
async fn locking_task() {
    let (_sender, receiver) = mpsc::channel::<()>();
    plant!("locking_task", receiver.recv_timeout(BLOCK).ok());
}

async fn take_step(step: &str) {
    if step != "early" {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let nap = || std::thread::sleep(BLOCK);
    let task = match step {
        "sleep" | "early" => tokio::spawn(sleepy_task()),
        "lock" => tokio::spawn(locking_task()),
        "blocking" => tokio::task::spawn_blocking(nap),
        "in_place" => tokio::spawn(async move { tokio::task::block_in_place(nap) }),
        _ => panic!("no step is called {step}"),
    };
    task.await.unwrap();
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let mut builder = match arguments.next().as_deref() {
        Some("current") => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime = builder.worker_threads(4).enable_all().build().unwrap();
    runtime.block_on(async {
        for step in arguments {
            take_step(&step).await;
        }
        for _ in 0..4 {
            tokio::spawn(tokio::time::sleep(Duration::from_millis(50)))
                .await
                .unwrap();
        }
    });
    drop(runtime);
    for (function, line, ms) in TRUTHS.lock().unwrap().iter() {
        println!(r#"truth {{"function": "{function}", "line": {line}, "ms": {ms}}}"#);
    }
}
