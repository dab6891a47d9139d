//! Checkpoints that are made by hand, with the opcodes that `torch.save` writes.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

pub const MODEL: &str = r#"
nc: 5
backbone: [[-1, 1, Conv, [16, 3, 2]], [-1, 1, Conv, [32, 3, 2]], [-1, 2, C2f, [32, true]], [-1, 1, Conv, [64, 3, 2]]]
head: [[[3], 1, Detect, [nc]]]
"#;

/// A map with `new` is an instance of that class with the map's `state`. One with `call` is a call with `arguments`.
fn encode(value: &Value, out: &mut Vec<u8>) {
    let global =
        |name: &Value| format!("c{}\n", name.as_str().unwrap().replace(' ', "\n")).into_bytes();
    match value {
        Value::Null => out.push(b'N'),
        Value::Bool(on) => out.push(if *on { 0x88 } else { 0x89 }),
        Value::Number(whole) if whole.is_i64() => out.extend(
            [b'J']
                .iter()
                .chain(&whole.as_i64().unwrap().to_le_bytes()[..4]),
        ),
        Value::Number(real) => out.extend(
            [b'G']
                .into_iter()
                .chain(real.as_f64().unwrap().to_be_bytes()),
        ),
        Value::String(text) => out.extend(
            [b'X']
                .into_iter()
                .chain((text.len() as u32).to_le_bytes())
                .chain(text.bytes()),
        ),
        Value::Array(items) => {
            out.extend(b"](");
            items.iter().for_each(|item| encode(item, out));
            out.push(b'e');
        }
        Value::Object(map) if map.contains_key("new") => {
            out.extend([&global(&map["new"])[..], b")\x81"].concat());
            encode(&map["state"], out);
            out.push(b'b');
        }
        Value::Object(map) if map.contains_key("call") => {
            out.extend([&global(&map["call"])[..], b"("].concat());
            map["arguments"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|item| encode(item, out));
            out.extend(b"tR");
        }
        Value::Object(map) => {
            out.extend(b"}(");
            map.iter().for_each(|(key, item)| {
                [&json!(key), item]
                    .into_iter()
                    .for_each(|part| encode(part, out))
            });
            out.push(b'u');
        }
    }
}

pub fn pickle(value: &Value) -> Vec<u8> {
    let mut out = b"\x80\x02".to_vec();
    encode(value, &mut out);
    [out, b".".into()].concat()
}

pub fn archive(pickle: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("best/data.pkl", pickle), ("best/data/0", &[0; 4096])] {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
