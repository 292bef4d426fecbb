// Original file: proto/externalgrpc.proto


export interface Empty {
}

export interface Empty__Output {
}
