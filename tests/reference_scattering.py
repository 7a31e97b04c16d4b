"""Equations 2, 4 and 5 of Ezra et al. as written: full length, double precision, no shortcuts."""

import numpy as np
from scipy.fft import fft, fftfreq, ifft

from domact_edge.features.scattering import extend_periodically

RATE = 16_000


def morlets(per_octave, top, lowest, highest=RATE):
    step = 2 ** (-1 / per_octave)
    centres = top * RATE * step ** np.arange(200)
    return [
        (centre, centre * (1 - step) / (1 + step) / np.sqrt(np.log(2)))
        for centre in centres
        if lowest <= centre <= highest
    ]


def reference_scattering(samples, config):
    padded = extend_periodically(samples).astype(float)
    hertz = fftfreq(padded.shape[1], 1 / RATE)

    def bell(centre, sigma):
        return np.exp(-0.5 * ((hertz - centre) / sigma) ** 2)

    def psi(centre, sigma):
        return bell(centre, sigma) - bell(centre, sigma)[0] * bell(0, sigma)

    phi = bell(0, 0.1 * RATE / config.averaging_samples)

    def average(spectrum):
        return ifft(spectrum.mean(0) * phi).real[: samples.shape[1] : config.hop_samples]

    q = config.wavelets_per_octave
    second = morlets(1, 0.35, config.lowest_modulation_hz, config.highest_modulation_hz)
    second = {centre: psi(centre, sigma) for centre, sigma in second}
    spectrum = fft(padded)
    s1, s2 = [], {centre: [] for centre in second}
    for centre, sigma in morlets(q, 1 / (1 + 2 ** (3 / q)), config.lowest_band_hz):
        u1 = fft(abs(ifft(spectrum * psi(centre, sigma))))
        s1.append(average(u1))
        for modulation, wavelet in second.items():
            if modulation < 2 * sigma:
                s2[modulation].append(average(fft(abs(ifft(u1 * wavelet)))))
    return np.array(s1), np.array([row for rows in s2.values() for row in rows])
