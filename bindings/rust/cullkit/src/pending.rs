//! Borrows end when work is queued, not when it is done. So each buffer records the streams that
//! may still use it, and waits for them itself. There is no guard whose destructor could be
//! skipped.

use std::sync::{Arc, Mutex, PoisonError};

use crate::stream::Queue;
use crate::{Result, Stream};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    Read,
    /// Only through an exclusive borrow of the buffer.
    Write,
}

#[derive(Debug)]
struct Use {
    queue: Arc<Queue>,
    access: Access,
}

#[derive(Debug, Default)]
pub(crate) struct Pending(Mutex<Vec<Use>>);

impl Pending {
    /// Waits for whatever would race with this access, and records it. With no stream, the caller
    /// must finish the access before its borrow of the buffer ends.
    pub(crate) fn claim(&self, access: Access, stream: Option<&Stream>) -> Result<()> {
        let same_stream =
            |earlier: &Use| stream.is_some_and(|s| Arc::ptr_eq(&s.queue, &earlier.queue));
        let races = |earlier: &Use| {
            !same_stream(earlier) && (access == Access::Write || earlier.access == Access::Write)
        };
        let mut uses = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for earlier in uses.iter().filter(|earlier| races(earlier)) {
            earlier.queue.wait()?;
        }
        uses.retain(|earlier| !races(earlier) && earlier.queue.is_open());
        let recorded = uses
            .iter()
            .any(|earlier| same_stream(earlier) && earlier.access == access);
        if let Some(stream) = stream.filter(|_| !recorded) {
            uses.push(Use {
                queue: stream.queue.clone(),
                access,
            });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Read, Write};
    use super::*;
    use crate::Context;

    #[test]
    fn a_use_is_recorded_until_one_that_races_with_it() -> Result<()> {
        let context = Context::cpu()?;
        let (first, second) = (Stream::new(&context)?, Stream::new(&context)?);
        let pending = Pending::default();
        let after = |access, stream| {
            pending.claim(access, stream).unwrap();
            let uses = pending.0.lock().unwrap();
            let number = |used: &Use| {
                if Arc::ptr_eq(&used.queue, &first.queue) {
                    1
                } else {
                    2
                }
            };
            uses.iter()
                .map(|used| (number(used), used.access))
                .collect::<Vec<_>>()
        };
        assert_eq!(after(Write, Some(&first)), [(1, Write)]);
        assert_eq!(after(Write, Some(&first)), [(1, Write)]);
        assert_eq!(after(Read, Some(&first)), [(1, Write), (1, Read)]);
        assert_eq!(after(Read, Some(&second)), [(1, Read), (2, Read)]);
        assert_eq!(after(Read, None), [(1, Read), (2, Read)]);
        assert_eq!(after(Write, Some(&second)), [(2, Read), (2, Write)]);
        assert_eq!(after(Write, None), []);
        Ok(())
    }

    #[test]
    fn dropped_streams_do_not_pile_up() -> Result<()> {
        let (context, pending) = (Context::cpu()?, Pending::default());
        for _ in 0..10 {
            pending.claim(Read, Some(&Stream::new(&context)?))?;
        }
        assert_eq!(pending.0.lock().unwrap().len(), 1);
        Ok(())
    }
}
