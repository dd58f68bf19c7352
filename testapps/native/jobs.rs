// Sleeps in a trait's method, through the standard library, on an epoll loop.
use std::time::Duration;

extern "C" {
    fn epoll_create1(flags: i32) -> i32;
    fn epoll_wait(epoll: i32, events: *mut [u64; 2], capacity: i32, timeout_ms: i32) -> i32;
}

trait Job {
    fn run(&self);
}

struct Resize(Duration);

impl Job for Resize {
    #[inline(never)]
    fn run(&self) {
        println!("truth {{\"function\": \"run\", \"line\": {}}}", line!() + 1);
        std::thread::sleep(self.0);
        println!("resized");
    }
}

fn idle(epoll: i32) {
    for _ in 0..10 {
        unsafe { epoll_wait(epoll, &mut [0; 2], 1, 3) };
    }
}

fn main() {
    let epoll = unsafe { epoll_create1(0) };
    idle(epoll);
    Resize(Duration::from_millis(120)).run();
    idle(epoll);
}
