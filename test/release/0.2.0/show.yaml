version: 1
idle: keys.yaml
clips:
  Peer: {motion: solved.csv, key: p, when_busy: wait}
  Scene: {motion: scene.blend, action: Nod, when_busy: refuse}
