"""The least that a YAMNet listener does: read one channel, run the model, print the best class."""

import sys

import numpy as np
import pyaudio
from ai_edge_litert.interpreter import Interpreter

FRAME = 15_600

model = Interpreter(sys.argv[1], num_threads=1)
model.allocate_tensors()
(source,), (scores, *_) = model.get_input_details(), model.get_output_details()
audio = pyaudio.PyAudio()
names = [audio.get_device_info_by_index(n)["name"] for n in range(audio.get_device_count())]
stream = audio.open(
    16_000, 1, pyaudio.paInt16, True, input_device_index=names.index("mic"), frames_per_buffer=FRAME
)
while True:
    samples = np.frombuffer(stream.read(FRAME, exception_on_overflow=False), np.int16)
    model.set_tensor(source["index"], (samples / np.float32(2**15)).reshape(source["shape"]))
    model.invoke()
    print(model.get_tensor(scores["index"]).argmax(), flush=True)
