"""What artists write for what. Each line is a shorthand, then the words that it stands for."""

from __future__ import annotations

_TABLE = """
abc alembic; anim animation; ao ambient occlusion; aov render pass; approx approximately; attr attribute
attrib attribute; bbox bounding box; bg background; calib calibration; cam camera; cbb could be better
cfx character effects; char character; col color; colour color; comp compositing; config configuration
crypto cryptomatte; dept department; diff diffuse; dir direction; disp displacement; dist distance
dof depth of field; dop dynamics; env environment; exp exposure; fg foreground; fov field of view
fps frames per second; fps frame rate; fx effects; geo geometry; gi global illumination; grey gray; hda digital asset
hdri environment map; hdri dome light; hires high resolution; ior index of refraction; lgt lighting; lic license
licence license; lod level of detail; lookdev look development; lores low resolution; lpe light path expression
lut lookup table; mat material; max maximum; mb motion blur; mblur motion blur; mem memory; min minimum
mg midground; moblur motion blur; mocap motion capture; mtl material; mtlx materialx; mult multiplier; nrm normal
oidn denoiser; oom out of memory; opac opacity; param parameter; parm parameter; pos position; prev previous
previs previsualization; prim primitive; proc procedural; pscale particle scale; pt point; pub publish; pyro smoke
pyro fire; ram memory; rbd rigid body; ref reference; refl reflection; refr refraction; res resolution; rez resolution
rop render output; rot rotation; roto rotoscoping; rough roughness; sat saturation; sdf signed distance field
sep separation; seq sequence; sim simulation; spec specular; spp samples per pixel; sss subsurface scattering
subd subdivision; subdiv subdivision; sup supervisor; supe supervisor; tbc to be confirmed; tbd to be decided
temp temperature; temp temporary; tex texture; thru through; tmp temporary; tod time of day; vdb volume; vel velocity
ver version; vis visibility; vol volume; vram gpu memory; vram graphics memory; wip work in progress; ww whitewater
ww white water; xform transform; matchmove camera track; dmp matte painting; precomp pre composite; cc color correction
"""

SHORTHAND: list[tuple[str, str]] = [
    (short, meaning)
    for entry in _TABLE.replace("\n", ";").split(";")
    for short, _, meaning in [entry.strip().partition(" ")]
    if short
]
