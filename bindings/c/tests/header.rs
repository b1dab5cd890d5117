//! `include/cityrp.h` is what cbindgen makes of the source. With `CITYRP_HEADER=overwrite` this renews it.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    let (path, mut header) = (folder.join("include/cityrp.h"), Vec::new());
    bindings.write(&mut header);
    if std::env::var_os("CITYRP_HEADER").is_some_and(|mode| mode == "overwrite") {
        std::fs::write(&path, &header).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == header, "the header is out of date: run this with CITYRP_HEADER=overwrite");
}
