#version 330 core
layout(location = 0) in vec3 position;
in ivec4 joints;
in mat4 model;
uniform mat4 bones[4];
uniform float time;
layout(std140) uniform Camera { mat4 projection; vec4 planes[2]; } camera;
out Varyings { vec3 world; flat int id; } result;
invariant gl_Position;
void main() {
    vec4 p = model * bones[joints.x] * vec4(position, 1.0);
    result.world = mat3(transpose(inverse(model))) * p.xyz + mod(time, 2.);
    result.id = gl_VertexID + gl_InstanceID;
    gl_ClipDistance[0] = dot(p, camera.planes[1]);
    gl_PointSize = 2.0;
    gl_Position = camera.projection * p;
}
