//! Opening a session on a QUIC connection.
//!
//! The frames are wtransport's. Its `Endpoint` is not used, since that gives no way to close a connection whose
//! handshake has stalled: a peer that opens a stream and says nothing would stay for as long as it liked.

use std::error::Error;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use cityrp_net::{Goodbye, GoodbyeReason};
use wtransport::proto::bytes::AsyncRead;
use wtransport::proto::datagram::Datagram;
use wtransport::proto::frame::{Frame, FrameKind};
use wtransport::proto::headers::Headers;
use wtransport::proto::ids::QStreamId;
use wtransport::proto::session::{SessionRequest, SessionResponse};
use wtransport::proto::settings::Settings;
use wtransport::proto::stream_header::StreamHeader;
use wtransport::quinn::{self, Connection, RecvStream, SendStream};
use wtransport::{SessionId, StreamId, VarInt};

use crate::origin::Origins;

pub(super) const NO_ERROR: quinn::VarInt = quinn::VarInt::from_u32(0x100);
const PATH: &str = "/wt";

pub(super) type Failure = Box<dyn Error + Send + Sync>;

/// A session, and its stream of messages.
#[derive(Debug)]
pub(super) struct Opened {
    pub(super) connection: Connection,
    pub(super) send: SendStream,
    pub(super) receive: RecvStream,
    pub(super) upkeep: Upkeep,
}

/// HTTP/3's own streams. Closing any of them would end the session.
#[derive(Debug)]
pub(super) struct Upkeep {
    _control: (SendStream, Option<RecvStream>),
    request: (SendStream, RecvStream),
}

impl Upkeep {
    /// Waits until the peer closes the session, which a browser does well before it closes the connection.
    pub(super) async fn ended(&mut self) {
        while let Ok(Some(_)) = self.request.1.read_chunk(usize::MAX, true).await {}
    }
}

/// A connection has one session, on the client's first stream.
fn session_id() -> SessionId {
    SessionId::try_from_session_stream(StreamId::new(VarInt::from_u32(0))).expect("stream 0 is a client's")
}

pub(super) fn wrap_datagram(payload: &[u8]) -> Vec<u8> {
    let datagram = Datagram::new(QStreamId::from_session_id(session_id()), payload);
    let mut bytes = vec![0; datagram.write_size()];
    datagram.write(&mut bytes).expect("it has its own size");
    bytes
}

/// One that is not the session's comes out empty, to be counted as any foreign datagram is.
pub(super) fn unwrap_datagram(bytes: &[u8]) -> Vec<u8> {
    let own = Datagram::read(bytes).ok().filter(|datagram| datagram.qstream_id().into_session_id() == session_id());
    own.map(|datagram| datagram.payload().to_vec()).unwrap_or_default()
}

struct Reader<'a>(&'a mut RecvStream);

impl AsyncRead for Reader<'_> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, out: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.poll_read(cx, out).map_err(Into::into)
    }
}

/// A frame has at most 4 KiB.
async fn read_frame(stream: &mut RecvStream) -> Result<Frame<'static>, Failure> {
    loop {
        let frame = Frame::read_async(&mut Reader(stream)).await?;
        if !matches!(frame.kind(), FrameKind::Exercise(_)) {
            return Ok(frame);
        }
    }
}

async fn read_headers(stream: &mut RecvStream) -> Result<Headers, Failure> {
    let frame = read_frame(stream).await?;
    let headers = matches!(frame.kind(), FrameKind::Headers).then(|| Headers::with_frame(&frame).ok());
    Ok(headers.flatten().ok_or("a stream does not start with HTTP headers")?)
}

async fn write_frame(stream: &mut SendStream, frame: Frame<'_>) -> Result<(), Failure> {
    let mut bytes = Vec::new();
    frame.write(&mut bytes).expect("a vector grows");
    Ok(stream.write_all(&bytes).await?)
}

async fn send_settings(connection: &Connection) -> Result<SendStream, Failure> {
    let (mut control, mut header) = (connection.open_uni().await?, Vec::new());
    StreamHeader::new_control().write(&mut header).expect("a vector grows");
    control.write_all(&header).await?;
    let settings = Settings::builder()
        .qpack_max_table_capacity(VarInt::from_u32(0))
        .qpack_blocked_streams(VarInt::from_u32(0))
        .enable_connect_protocol()
        .enable_webtransport()
        .enable_h3_datagrams()
        .webtransport_max_sessions(VarInt::from_u32(1))
        .build();
    write_frame(&mut control, settings.generate_frame()).await?;
    Ok(control)
}

fn refusal(request: &SessionRequest, origins: &Origins) -> Option<(SessionResponse, Goodbye)> {
    if request.path().split('?').next() != Some(PATH) {
        let why = Goodbye::new(GoodbyeReason::Other, format!("the session is at {PATH}"));
        return Some((SessionResponse::not_found(), why));
    }
    origins.check(request.origin(), request.authority()).err().map(|why| (SessionResponse::forbidden(), why))
}

/// The server's part. It waits for as long as the client takes, so the caller sets a limit.
pub(super) async fn accept(connection: Connection, origins: &Origins) -> Result<Opened, Failure> {
    let control = send_settings(&connection).await?;
    let (mut answer, mut question) = connection.accept_bi().await?;
    let request = SessionRequest::try_from(read_headers(&mut question).await?)?;
    if let Some((response, why)) = refusal(&request, origins) {
        write_frame(&mut answer, response.headers().generate_frame()).await?;
        answer.finish().ok();
        // Closing at once would lose the answer.
        tokio::time::timeout(Duration::from_secs(1), answer.stopped()).await.ok();
        return Err(why.text().into());
    }
    write_frame(&mut answer, SessionResponse::ok().headers().generate_frame()).await?;

    let (send, mut receive) = connection.accept_bi().await?;
    if read_frame(&mut receive).await?.session_id() != Some(session_id()) {
        return Err("the second stream is not the session's".into());
    }
    Ok(Opened { connection, send, receive, upkeep: Upkeep { _control: (control, None), request: (answer, question) } })
}

/// The client's part, which has no limit either.
pub(super) async fn request(connection: Connection, request: SessionRequest) -> Result<Opened, Failure> {
    // A client asks only once the server's settings have come.
    let control = (send_settings(&connection).await?, Some(connection.accept_uni().await?));
    let (mut question, mut answer) = connection.open_bi().await?;
    write_frame(&mut question, request.headers().generate_frame()).await?;
    let headers = read_headers(&mut answer).await?;
    let status = headers.get(":status").and_then(|status| status.parse::<u16>().ok()).unwrap_or(0);
    if !(200..300).contains(&status) {
        return Err(format!("the server answered with the status {status}").into());
    }

    let (mut send, receive) = connection.open_bi().await?;
    write_frame(&mut send, Frame::new_webtransport(session_id())).await?;
    Ok(Opened { connection, send, receive, upkeep: Upkeep { _control: control, request: (question, answer) } })
}
