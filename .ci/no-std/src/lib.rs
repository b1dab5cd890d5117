//! A static library with a panic handler of its own, which fails to build if any crate in it links std.
#![no_std]

use cityrp_wire::{Codec, heapless};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}

#[derive(Codec, PartialEq)]
struct Badge {
    #[codec(bits = 7)]
    number: u8,
    name: heapless::String<12>,
}

#[unsafe(no_mangle)]
extern "C" fn round_trips(number: u8) -> bool {
    let (badge, mut buffer) = (Badge { number, name: heapless::String::new() }, [0; Badge::MAX_BYTES]);
    cityrp_wire::to_slice(&badge, &mut buffer).is_ok_and(|bytes| cityrp_wire::from_slice(bytes) == Ok(badge))
}

#[cfg(feature = "net")]
mod net {
    use core::alloc::{GlobalAlloc, Layout};

    use cityrp_net::{Client, NetVars, Server};

    /// The library is only linked, never run.
    struct NoMemory;

    unsafe impl GlobalAlloc for NoMemory {
        unsafe fn alloc(&self, _: Layout) -> *mut u8 {
            core::ptr::null_mut()
        }

        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    #[global_allocator]
    static ALLOCATOR: NoMemory = NoMemory;

    #[derive(NetVars)]
    struct Door {
        locked: bool,
    }

    #[unsafe(no_mangle)]
    extern "C" fn starts() -> bool {
        Door::schema().is_ok_and(|schema| Server::new(schema.clone()).join().is_ok() && !Client::new(schema).is_ready())
    }
}
